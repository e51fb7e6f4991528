#include "search/features.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace autotune {
namespace {

// The prior weights for a space of one parameter. They are divided by the number of parameters, so that two
// random points are about as alike in any space.
constexpr float place_weight = 0.75F;
constexpr float identity_weight = 0.1F;
constexpr float power_of_two_weight = 0.2F;
constexpr float alignment_weight = 0.3F;
constexpr float evaluator_feature_weight = 0.45F;
constexpr float trend_weight = 0.9F;

/// Scales the values to [0, 1]. Returns none if they are all the same.
std::vector<float> normalized(std::vector<float> table) {
  const auto [low, high] = std::ranges::minmax(table);
  if (low == high) return {};
  for (float& cell : table) cell = (cell - low) / (high - low);
  return table;
}

}  // namespace

std::vector<Features::Aspect> Features::aspects_of(const std::vector<std::int64_t>& values,
                                                   bool are_ordered) {
  std::vector<float> places;
  std::vector<float> powers_of_two;
  std::vector<float> alignments;
  for (const std::int64_t value : values) {
    const auto bits = static_cast<std::uint64_t>(value);
    places.push_back(static_cast<float>(places.size()));
    powers_of_two.push_back(std::popcount(bits) <= 1 ? 1 : 0);
    alignments.push_back(bits == 0 ? 0 : static_cast<float>(std::countr_zero(bits)));
  }

  if (!are_ordered) return {{place_weight + identity_weight, places}};
  std::vector<Aspect> aspects;
  const auto add = [&](float weight, std::vector<float> table) {
    if (const auto same = std::ranges::find(aspects, table, &Aspect::by_value); same != aspects.end()) {
      same->weight += weight;
    } else if (!table.empty()) {
      aspects.push_back({weight, std::move(table)});
    }
  };
  add(place_weight, normalized(places));
  // Distances stop at 1, so this feature says only whether two values differ. That suits a categorical one.
  add(identity_weight, places);
  if (values.size() > 2 && values.front() >= 0) {
    add(power_of_two_weight, normalized(powers_of_two));
    add(alignment_weight, normalized(alignments));
  }
  return aspects;
}

Features::Features(const Space& space, const Evaluator& evaluator, const Point& example)
    : evaluator_(&evaluator), evaluator_feature_count_(evaluator.features(example).size()) {
  for (std::size_t k = 0; k < space.parameters.size(); ++k) {
    std::vector<std::int64_t> values = space.parameters[k].values;
    std::ranges::sort(values);
    if (values.size() > 1)
      axes_.push_back({k, values, aspects_of(values, space.parameters[k].cpp_names.empty())});
  }
}

std::vector<float> Features::prior_weights() const {
  std::vector<float> weights;
  for (const Axis& axis : axes_) {
    for (const Aspect& aspect : axis.aspects) weights.push_back(aspect.weight);
  }
  weights.insert(weights.end(), evaluator_feature_count_, evaluator_feature_weight);
  weights.insert(weights.end(), ResourceModel::count, trend_weight);
  for (float& weight : weights) weight /= static_cast<float>(std::max<std::size_t>(axes_.size(), 1));
  return weights;
}

Matrix Features::of(std::span<const Point> points, const ResourceModel& resource_model) const {
  std::size_t count = evaluator_feature_count_ + ResourceModel::count;
  for (const Axis& axis : axes_) count += axis.aspects.size();
  Matrix matrix(count, points.size());
  for (std::size_t p = 0; p < points.size(); ++p) {
    std::size_t row = 0;
    for (const Axis& axis : axes_) {
      // A value that is not listed is treated as the next one that is.
      const auto next =
          std::lower_bound(axis.values.begin(), axis.values.end() - 1, points[p][axis.parameter]);
      const auto place = static_cast<std::size_t>(next - axis.values.begin());
      for (const Aspect& aspect : axis.aspects) matrix[row++][p] = aspect.by_value[place];
    }
    const std::vector<float> known = evaluator_->features(points[p]);
    for (std::size_t f = 0; f < evaluator_feature_count_; ++f) matrix[row++][p] = known.at(f);
    for (const float expected : resource_model.at(points[p])) matrix[row++][p] = expected;
  }
  return matrix;
}

}  // namespace autotune
