#include "search/posterior.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace autotune {

Posterior::Posterior(const Covariance& covariance, Matrix points)
    : covariance_(&covariance),
      points_(std::move(points)),
      factor_(0, points_.columns()),
      means_(points_.columns()),
      variances_(points_.columns(), 1 + Covariance::shared) {}

void Posterior::observe(std::size_t point, float score) {
  const float surprise = (score - means_[point]) / std::sqrt(variances_[point] + covariance_->noise());
  expect(point);
  add_scaled(means_, surprise, factor_[factor_.rows() - 1]);
  squared_surprise_ += surprise * surprise;
  ++observed_;
}

void Posterior::expect(std::size_t point) {
  const std::size_t known = factor_.rows();
  const std::span<float> row = factor_.add_row();
  covariance_->between(points_, point, row);

  // Most of the search's time is spent here. Four rows at once save three of four loads and stores of `row`.
  std::size_t r = 0;
  for (; r + 4 <= known; r += 4) {
    const auto a = factor_[r], b = factor_[r + 1], c = factor_[r + 2], d = factor_[r + 3];
    const float wa = a[point], wb = b[point], wc = c[point], wd = d[point];
    for (std::size_t i = 0; i < row.size(); ++i) row[i] -= (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i]);
  }
  for (; r < known; ++r) add_scaled(row, -factor_[r][point], factor_[r]);

  const float scale = 1 / std::sqrt(variances_[point] + covariance_->noise());
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] *= scale;
    variances_[i] = std::max(variances_[i] - row[i] * row[i], 0.0F);
  }
}

// The scores' own variance is estimated from the surprises. The ones keep it above zero when all scores tie.
float Posterior::deviation(std::size_t point) const {
  return std::sqrt(variances_[point] * (1 + squared_surprise_) / (1 + observed_));
}

}  // namespace autotune
