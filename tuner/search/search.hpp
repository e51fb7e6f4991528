// Which points of a space to try.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "search/evaluator.hpp"
#include "search/space.hpp"

namespace autotune {

struct SearchOptions {
  Budget budget;
  std::uint64_t seed = 0;
  /// Tried first, in order: the baseline, and winners from nearby sizes and GPUs. They count against the
  /// budget, and the first is tried whatever the budget. They need not be in the space.
  std::vector<Point> first;
  /// Called after each batch with the trials so far, and how many are planned. 0: not known.
  std::function<void(const std::vector<PointTrial>& trials, std::size_t planned)> on_progress =
      [](auto&&...) {};
  /// Every point that the space admits, if the caller has such a list. The product is then never walked.
  std::span<const Point> listed;
};

/// Tries every point where that is cheap or the budget allows it, and otherwise those that a model of the
/// times so far finds promising. Returns the trials in the order tried, each point once. The same seed and
/// measurements give the same search.
std::vector<PointTrial> search(const Space& space, Evaluator& evaluator, const SearchOptions& options);

}  // namespace autotune
