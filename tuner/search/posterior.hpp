#pragma once

#include <cstddef>
#include <vector>

#include "search/covariance.hpp"
#include "search/matrix.hpp"

namespace autotune {

/// A Gaussian process over a fixed set of points, which is told of them one at a time.
class Posterior {
 public:
  Posterior(const Covariance& covariance, Matrix points);

  void observe(std::size_t point, float score);

  /// The point is to be tried. Its score is not known yet, but there is less left to learn near it.
  void expect(std::size_t point);

  [[nodiscard]] float mean(std::size_t point) const { return means_[point]; }
  [[nodiscard]] float deviation(std::size_t point) const;

 private:
  const Covariance* covariance_;
  Matrix points_;
  Matrix factor_;  // of the covariance (Cholesky), with a row for each point told of
  std::vector<float> means_;
  std::vector<float> variances_;
  float squared_surprise_ = 0;
  float observed_ = 0;
};

}  // namespace autotune
