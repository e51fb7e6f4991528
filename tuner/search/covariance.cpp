#include "search/covariance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace autotune {
namespace {

constexpr float prior_noise = 0.02F;
constexpr float least_noise = 0.002F;  // keeps the covariance well conditioned in single precision
// The variance of a weight's logarithm. It is small, as a few dozen trials say little about as many weights.
constexpr float prior_variance = 0.4F;
// Few iterations suffice, because each call of `learn` continues from the last.
constexpr int iterations = 6;

// Beyond this, points are unrelated. Stopping here keeps slow subnormal numbers out of the products.
constexpr float farthest = 15;

float distance(float a, float b) {
  const float d = std::abs(a - b);
  return d < 1.0F ? d : 1.0F;
}

}  // namespace

Covariance::Covariance(std::vector<float> weights) : prior_(std::move(weights)) {
  prior_.push_back(prior_noise);
  weights_ = prior_;
}

void Covariance::between(const Matrix& points, std::size_t point, std::span<float> out) const {
  std::ranges::fill(out, 0.0F);
  for (std::size_t f = 0; f < points.rows(); ++f) {
    const std::span<const float> feature = points[f];
    const float own = feature[point];
    const float weight = weights_[f];
    for (std::size_t i = 0; i < out.size(); ++i) out[i] += weight * distance(feature[i], own);
  }
  for (float& cell : out) cell = shared + std::exp(-std::min(cell, farthest));
}

// Returns the gradient of the log posterior in the logarithms of the weights, with the scale profiled out.
std::vector<float> Covariance::slopes(const Matrix& points, std::span<const float> scores) const {
  const std::size_t n = scores.size();
  Matrix covariance(n, n);
  for (std::size_t i = 0; i < n; ++i) {
    between(points, i, covariance[i]);
    covariance[i][i] += noise();
  }
  const Matrix precision = inverse(covariance);
  const std::vector<float> alpha = multiply(precision, scores);
  const float scale =
      std::inner_product(alpha.begin(), alpha.end(), scores.begin(), 1e-6F) / static_cast<float>(n);

  std::vector<float> slopes(weights_.size());
  Matrix sums(points.rows(), n);
  std::vector<float> pull(n);
  for (std::size_t i = 0; i < n; ++i) {
    slopes.back() += (alpha[i] * alpha[i] / scale - precision[i][i]) / 2;
    for (std::size_t j = 0; j < i; ++j) {
      pull[j] = (precision[i][j] - alpha[i] * alpha[j] / scale) * (covariance[i][j] - shared);
    }
    for (std::size_t f = 0; f < points.rows(); ++f) {
      const std::span<const float> feature = points[f];
      const std::span<float> sum = sums[f];
      const float own = feature[i];
      for (std::size_t j = 0; j < i; ++j) sum[j] += pull[j] * distance(feature[j], own);
    }
  }
  for (std::size_t f = 0; f < points.rows(); ++f)
    slopes[f] = std::accumulate(sums[f].begin(), sums[f].end(), 0.0F);
  for (std::size_t f = 0; f < slopes.size(); ++f) {
    slopes[f] = slopes[f] * weights_[f] - std::log(weights_[f] / prior_[f]) / prior_variance;
  }
  return slopes;
}

// Resilient propagation: it follows only the slopes' signs, so it needs no learning rate.
void Covariance::learn(const Matrix& points, std::span<const float> scores) {
  std::vector<float> steps(weights_.size(), 0.2F);
  std::vector<float> previous(weights_.size());
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const std::vector<float> current = slopes(points, scores);
    for (std::size_t f = 0; f < weights_.size(); ++f) {
      steps[f] *= current[f] * previous[f] < 0 ? 0.5F : 1.2F;
      weights_[f] *= std::exp(std::copysign(steps[f], current[f]));
    }
    weights_.back() = std::max(noise(), least_noise);
    previous = current;
  }
}

}  // namespace autotune
