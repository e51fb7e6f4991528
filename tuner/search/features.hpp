// Points as numbers for the model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "search/evaluator.hpp"
#include "search/matrix.hpp"
#include "search/resource_model.hpp"
#include "search/space.hpp"

namespace autotune {

/// Describes a point by what GPUs care about in each knob's value, by what the runner knows of it, and by the
/// resources that it is expected to take.
class Features {
 public:
  /// `example`: any point, to learn how much the runner knows.
  Features(const Space& space, const Evaluator& evaluator, const Point& example);

  /// How much each feature is taken to matter before any evidence.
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

  static std::vector<Aspect> aspects_of(const std::vector<std::int64_t>& values);

  const Evaluator* evaluator_;
  std::vector<Axis> axes_;  // the knobs that have a choice
  std::size_t from_runner_;
};

}  // namespace autotune
