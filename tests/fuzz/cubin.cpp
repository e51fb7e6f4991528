// A cubin, or else PTX.
#include "compile/cubin.hpp"

#include "compile/ptx.hpp"
#include "fuzz/harnesses.hpp"
#include "observe/binaries.hpp"

namespace autotune {
namespace {

using fuzz::accepted;
using fuzz::require;

bool elf(std::string_view input) {
  bool has_kernel = false;
  const auto read = [&](const std::string& entry) {
    const auto resources = accepted([&] {
      KernelInfo kernel{.entry = entry};
      read_cubin(input, kernel);
      return kernel.resources;
    });
    if (!resources) return;
    has_kernel = true;
    require(resources->registers > 0 && resources->static_shared_bytes >= 0 && resources->local_bytes >= 0 &&
                resources->barriers >= 0,
            "resources are not negative");
  };
  read("kernel");
  if (const auto kernels = accepted([&] { return kernels_in(input); }); kernels && !kernels->empty())
    read(kernels->rbegin()->first);
  return has_kernel;
}

bool ptx(std::string_view input) {
  const auto kernel = accepted([&] { return read_ptx(input); });
  if (!kernel) return false;
  require(kernel->parameter_types.size() == kernel->parameter_bytes.size(), "each parameter has a type");
  require(kernel->thread_rank >= 1 && kernel->thread_rank <= 3 && kernel->block_rank <= 3,
          "a rank is at most 3");
  require(kernel->resources.max_threads >= 0, "a launch bound is not negative");
  return true;
}

}  // namespace

bool fuzz::cubin(std::string_view input) { return input.starts_with('\x7f') ? elf(input) : ptx(input); }

}  // namespace autotune
