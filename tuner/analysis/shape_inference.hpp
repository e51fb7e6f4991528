// Finds the formulas of a launch and of its buffers. It traces the kernel at several made-up sizes, sees how
// far its threads have work and how far they reach into each buffer, and fits a formula to each.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/argument_uses.hpp"
#include "analysis/formula_fit.hpp"
#include "core/block_freedom.hpp"

namespace autotune::analysis {

/// What the caller knows of a kernel's parameters, from their C++ types.
struct Signature {
  struct Integer {
    std::string name;
    ArgumentUse use;
  };
  struct Buffer {
    ArgumentUse use;
    int element_bytes = 1;  // It is 1 for a texture, whose offsets count elements.
    int index_bytes = 0;    // If its elements are integers that serve as indices, this is their width.
  };
  std::vector<Integer> integers;  // These affect addresses or branches. All other scalars are left unknown.
  std::vector<Buffer> buffers;
  /// The names for the threads along an axis that has no bounds check.
  std::array<const char*, 3> thread_counts{"n", "ny", "nz"};
};

/// The formulas are in `variables`. One that is empty could not be found.
struct InferredShape {
  struct Axis {
    std::optional<FittedFormula> extent;
    bool counts_threads = true;  // If not, the extent counts blocks.
    bool is_checked = true;      // If not, the kernel has no bounds check, and the extent is a made-up size.
  };
  /// The names of the signature's integers, and then of a made-up size for each axis that has no bounds
  /// check.
  std::vector<std::string> variables;
  std::vector<Axis> axes;                            // There is one for each axis of the grid.
  std::vector<std::optional<FittedFormula>> counts;  // by buffer, in elements
  std::string index_range;                           // Indices were taken to be below this.
  std::optional<FittedFormula> shared_bytes;  // It is the dynamic shared memory, and may use the block.
  bool thread_work_grows = false;             // A thread loops over a size, so the work outgrows the data.
};

InferredShape infer_shape(const KernelCode& code, const BlockAnalysis& blocks, const Signature& signature,
                          Dims block);

}  // namespace autotune::analysis
