#include "search/training_set.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace autotune {

TrainingSet training_set_of(std::span<const PointTrial> trials, std::size_t most) {
  using Timed = std::pair<double, std::size_t>;
  std::vector<Timed> order;
  order.reserve(trials.size());
  for (std::size_t t = 0; t < trials.size(); ++t) order.emplace_back(trials[t].time_us(), t);
  std::ranges::sort(order);

  TrainingSet training_set;
  const std::size_t count = std::min(most, order.size());
  const std::size_t head = count / 2;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [time_us, t] =
        order[i < head ? i : head + (i - head) * (order.size() - head) / (count - head)];
    const auto ties = std::ranges::equal_range(order, time_us, {}, &Timed::first);
    const float rank =
        static_cast<float>(ties.begin() - order.begin()) + static_cast<float>(ties.size() + 1) / 2;
    training_set.points.push_back(trials[t].point);
    training_set.scores.push_back(-std::log(rank));
  }
  const float sum = std::accumulate(training_set.scores.begin(), training_set.scores.end(), 0.0F);
  for (float& score : training_set.scores) score -= sum / static_cast<float>(count);
  return training_set;
}

}  // namespace autotune
