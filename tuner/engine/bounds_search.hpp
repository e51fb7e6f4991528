// Searches a kernel's launch bounds. They tell the compiler how many registers a thread may have, and so
// trade the speed of one thread against the number that are resident.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/size_evaluator.hpp"

namespace autotune {

enum class BoundsSearch : std::uint8_t {
  none,
  estimate,   // The source cannot take them, so they are timed for the report and never win.
  in_source,  // AUTOTUNE_BOUNDS gives them to the program.
  in_ptx,     // The kernel's PTX is compiled again, so it can spill to shared memory too.
};

/// Lists the bounds for `max_threads` at which the compiler may make other code: a few register counts around
/// the kernel's own at which the occupancy changes, and no limit. None is looser than the kernel's own
/// bounds.
std::vector<LaunchBounds> bounds_worth_trying(const Gpu& gpu, const KernelInfo& kernel, int max_threads,
                                              std::int64_t shared_bytes);

/// Whether the trial has fewer threads resident than the baseline, in a kernel that may wait for other
/// blocks.
bool loses_needed_residency(const KernelInfo& kernel, const Occupancy& own, const Occupancy& baseline);

/// Tries the fastest configs so far, and the baseline, with other bounds. Every set of bounds allows the
/// baseline's block, so that a lookup can always fall back on that.
///
/// The constructor only starts the compiles, and the GPU is free until one call of `screen` or `estimate`.
class BoundsVariants {
 public:
  BoundsVariants(LaunchPlanner& planner, SizeEvaluator& evaluator, BoundsSearch search);

  /// Adds the variants to the evaluator's trials. Returns false if none is faster than the config that it
  /// was made from.
  bool screen();

  /// Screens the variants after the race that `best` won. Returns the fastest if it is clearly faster still.
  std::optional<std::size_t> estimate(std::size_t best);

 private:
  struct Start {
    Trial trial;  // It keeps its screening time, which a race would replace.
    std::vector<LaunchBounds> bounds;
  };

  LaunchPlanner& planner_;
  SizeEvaluator& evaluator_;
  BoundsSearch search_;
  std::vector<Start> starts_;
};

/// Screens the baseline's block and the fastest other configs that `build` could launch, with its bounds.
void screen_with_bounds(LaunchPlanner& planner, SizeEvaluator& evaluator, const KernelConfig& build);

}  // namespace autotune
