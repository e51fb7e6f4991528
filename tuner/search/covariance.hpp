// The covariance function of the search's Gaussian process, and the fit of its weights.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/matrix.hpp"

namespace autotune {

/// exp(-sum of weight * distance) over the features, where a distance is at most 1. Kernel times are rough,
/// which this allows and a squared distance would not.
///
/// Points come as a matrix with a row for each feature and a column for each point.
class Covariance {
 public:
  /// The variance of the unknown mean, which all points share.
  static constexpr float shared = 1;

  /// `weights` are the prior: one for each feature, which `learn` then adjusts.
  explicit Covariance(std::vector<float> weights);

  /// Fills `out` with the covariance of one point and each of the first `out.size()`.
  void between(const Matrix& points, std::size_t point, std::span<float> out) const;

  /// Moves the weights and the noise towards the most probable ones, given a score for each point.
  void learn(const Matrix& points, std::span<const float> scores);

  [[nodiscard]] float weight(std::size_t feature) const { return weights_[feature]; }
  /// The variance that no feature explains.
  [[nodiscard]] float noise() const { return weights_.back(); }

 private:
  [[nodiscard]] std::vector<float> slopes(const Matrix& points, std::span<const float> scores) const;

  std::vector<float> prior_;
  std::vector<float> weights_;  // then the noise
};

}  // namespace autotune
