// A capture shows one grid and one block, and not the rule that the program computed them by. This finds the
// other launches that do the same work.
#pragma once

#include <array>
#include <cstdint>

#include "capture/capture.hpp"
#include "core/compiled.hpp"
#include "core/spec.hpp"

namespace autotune {

/// Runs a captured launch with another grid or block.
class ShapeTester {
 public:
  virtual ~ShapeTester() = default;

  /// Whether it gives the results of the program's own launch, on the captured data and on other data.
  virtual bool passes(const Shape& shape) = 0;
  /// It is 0 for a launch that fails.
  virtual double time_us(const Shape& shape) = 0;
};

struct WorkDivision {
  enum class Kind : std::uint8_t {
    by_thread,  // Another block does the same, if the launch keeps its threads.
    by_block,   // Another block does the same, if the launch keeps its grid, as with a block for each row.
    tied,       // No other block was seen to do the same.
    unclear,  // Half of the grid does the same, and not by looping. So no test can show that work is skipped.
  };
  Kind kind = Kind::tied;
  std::array<bool, 3> varies{};            // by axis: whether the block's side may change
  std::array<bool, 3> has_bounds_check{};  // by axis: whether more threads do no harm
  bool loops_over_grid = false;            // Any number of threads along x does all the work.
  bool allows_narrower = true;
  bool allows_wider = true;
  bool allows_part_of_warp = false;  // It is proved free of its block, so it cannot rely on whole warps.
};

/// The parameter that multiplies the threads of a kernel that loops over its grid, by that power of two.
inline constexpr const char* grid_doublings = "grid_doublings";

/// Uses the proof where there is one. Otherwise it runs a few other launches.
WorkDivision find_work_division(const Shape& own, const KernelInfo& kernel, const Gpu& gpu,
                                ShapeTester& tester);

/// Whether a kernel with no PTX may have a static shared array with an element for each thread of `block`. A
/// wider block can overrun such an array unseen.
bool may_overrun_shared_array(const KernelInfo& kernel, Dims block);

/// Gives the spec of a captured launch its size, its rule and its search space.
void set_launch_rule(const Shape& own, const WorkDivision& division, const Gpu& gpu, Spec& spec);

}  // namespace autotune
