#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "search/evaluator.hpp"
#include "search/space.hpp"

namespace autotune {

struct SearchOptions {
  /// With a budget of seconds, the search goes on for as long as `Evaluator::has_time`.
  Budget budget;
  std::uint64_t seed = 0;
  /// The points to try first, in order: the baseline, and winners from nearby sizes and GPUs. They count
  /// against the budget, but the first is always tried. They need not be in the space.
  std::vector<Point> first;
  /// Is called after each batch with the trials so far, and the number planned (0 if that is not known).
  std::function<void(const std::vector<PointTrial>& trials, std::size_t planned)> on_progress =
      [](auto&&...) {};
  /// Every point that the space admits, if the caller has such a list. The product is then never walked.
  std::span<const Point> listed;
};

/// Finds fast points in a space that may be too large to try in full. It tries every point if that is cheap
/// or the budget allows it. Otherwise a Gaussian process, fitted to the times so far, picks each batch.
///
/// Returns the trials in the order tried, each point once. Their times are rough, so run_race picks the
/// winner. The same seed and measurements give the same search.
std::vector<PointTrial> search(const Space& space, Evaluator& evaluator, const SearchOptions& options);

}  // namespace autotune
