#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "search/evaluator.hpp"
#include "search/matrix.hpp"
#include "search/resource_model.hpp"
#include "search/space.hpp"

namespace autotune {

/// Turns points into the model's inputs: each parameter's rank and alignment, the Evaluator's own features,
/// and the predicted resources.
class Features {
 public:
  /// `example` is any point. It shows how many features the Evaluator has.
  Features(const Space& space, const Evaluator& evaluator, const Point& example);

  /// Returns the prior weight of each feature.
  [[nodiscard]] std::vector<float> prior_weights() const;

  /// A row for each feature and a column for each point. The points need not be in the space.
  [[nodiscard]] Matrix of(std::span<const Point> points, const ResourceModel& resource_model) const;

 private:
  struct Aspect {
    float weight;
    std::vector<float> by_value;
  };
  struct Axis {
    std::size_t parameter;
    std::vector<std::int64_t> values;  // ascending
    std::vector<Aspect> aspects;
  };

  static std::vector<Aspect> aspects_of(const std::vector<std::int64_t>& values, bool are_ordered);

  const Evaluator* evaluator_;
  std::vector<Axis> axes_;  // the parameters with more than one value
  std::size_t evaluator_feature_count_;
};

}  // namespace autotune
