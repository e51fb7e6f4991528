// A winner also serves the sizes up to halfway to its neighbours, and there it can lose badly: a grid of 16
// waves that suits 2^24 elements takes as long just to launch at 2^22.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/size_evaluator.hpp"
#include "search/race.hpp"

namespace autotune {

/// The sizes about halfway, by ratio, from `size` to its neighbours in `sizes`, where it is still the
/// nearest.
std::vector<Values> boundaries_of(const Values& size, std::vector<Values> sizes, std::size_t axes);

class SizeBoundaries {
 public:
  SizeBoundaries(LaunchPlanner& planner, const Journal& journal, std::vector<Values> sizes, Cache cache,
                 std::uint64_t seed)
      : planner_(planner), journal_(journal), sizes_(std::move(sizes)), cache_(cache), seed_(seed) {}

  /// Times the likely winners at the boundaries of the evaluator's size. Those that lose to the baseline
  /// there leave the race, unless that would cost more than 3% at the size itself. Returns where each loses,
  /// by trial.
  std::map<std::size_t, std::vector<Values>> drop_configs_slow_between_sizes(SizeEvaluator& evaluator,
                                                                             Race& race);

  /// The evaluators of all the boundaries that have been timed.
  [[nodiscard]] const std::deque<SizeEvaluator>& evaluators() const { return evaluators_; }

 private:
  LaunchPlanner& planner_;
  const Journal& journal_;
  std::vector<Values> sizes_;
  Cache cache_;
  std::uint64_t seed_;
  std::deque<SizeEvaluator> evaluators_;
};

}  // namespace autotune
