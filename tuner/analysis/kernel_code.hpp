#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/instruction.hpp"
#include "core/compiled.hpp"

namespace autotune::analysis {

/// Memory that the code names: a kernel's parameter, a shared array, a stack frame or a global variable.
struct Variable {
  std::string_view name;
  StateSpace space = StateSpace::global;
  std::uint64_t bytes = 0;  // It is 0 for dynamic shared memory.
};

/// A kernel and every function that it can call, as one list of instructions. PTX scopes its names, and
/// passes arguments through memory. Here every register has a number of its own, and an argument is a
/// register that each call assigns, so an analysis follows a value into a function as it follows it through a
/// move.
///
///     const PtxModule module(ptx);
///     const KernelCode code = decode_kernel(module, *module.find(entry));
///
/// It points into the PTX text, which must outlive it.
struct KernelCode {
  std::vector<Instruction> instructions;  // The kernel starts at the first.
  /// The instructions that can run. Each comes after all that lead to it, except along a loop's back edge.
  std::vector<int> order;
  std::vector<std::uint8_t> register_bits;  // the width of each register
  std::vector<Variable> variables;          // The kernel's parameters come first.
  std::size_t parameter_count = 0;

  std::optional<Dims> required_block;
  bool has_clusters = false;
  std::vector<std::string_view> other_specials;  // such as "%clock" and "%clusterid.x"
  /// The first thing that could not be decoded, or empty. If there is one, nothing can be proved.
  std::string not_understood;

  /// Whether any instruction reads that special register on that axis.
  [[nodiscard]] bool reads(Special special, int axis) const {
    return (specials_read & special_bit(special, axis)) != 0;
  }
  static constexpr unsigned special_bit(Special special, int axis) {
    return 1U << (3 * static_cast<unsigned>(special) + static_cast<unsigned>(axis));
  }
  unsigned specials_read = 0;
};

/// It accepts any text, and takes time in proportion to it.
KernelCode decode_kernel(const PtxModule& module, const PtxDefinition& kernel);

/// The instructions of a compiled kernel, if it has PTX. They point into `compiled`.
std::optional<KernelCode> code_of(const Compiled& compiled);

}  // namespace autotune::analysis
