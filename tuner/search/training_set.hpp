#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/space.hpp"

namespace autotune {

/// The trials in the form that the model learns from.
struct TrainingSet {
  std::vector<Point> points;  // the fastest first
  std::vector<float> scores;  // higher is better; their mean is 0
};

/// A score is minus the logarithm of a rank. That spreads the fastest trials apart, needs no time for a
/// failure, and is not swayed by a config that is a hundred times too slow.
///
/// Of more than `most` trials, half of those kept are the fastest, and the others are spread over the rest.
TrainingSet training_set_of(std::span<const PointTrial> trials, std::size_t most);

}  // namespace autotune
