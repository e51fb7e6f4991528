// PTX, through the reader and every analysis that runs on each compile.
#include "compile/ptx.hpp"

#include "fuzz/harnesses.hpp"

namespace autotune {

bool fuzz::ptx(std::string_view input) {
  const auto kernel = accepted([&] { return read_ptx(input); });
  if (!kernel) return false;
  const BlockAnalysis& blocks = kernel->blocks;
  require(kernel->parameter_types.size() == kernel->parameter_bytes.size(), "each parameter has a type");
  require(blocks.thread_rank >= 1 && blocks.thread_rank <= 3 && blocks.block_rank <= 3,
          "a rank is at most 3");
  require(kernel->resources.max_threads >= 0, "a launch bound is not negative");
  require(!blocks.reason.empty(), "a verdict has a reason");
  return true;
}

}  // namespace autotune
