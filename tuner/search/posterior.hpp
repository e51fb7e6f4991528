#pragma once

#include <cstddef>
#include <vector>

#include "search/covariance.hpp"
#include "search/matrix.hpp"

namespace autotune {

/// A Gaussian process over a fixed set of points, which takes observations one at a time.
class Posterior {
 public:
  Posterior(const Covariance& covariance, Matrix points);

  void observe(std::size_t point, float score);

  /// Marks a point whose score is pending. That lowers the variance near it, and leaves the means as they
  /// are.
  void expect(std::size_t point);

  [[nodiscard]] float mean(std::size_t point) const { return means_[point]; }
  [[nodiscard]] float deviation(std::size_t point) const;

 private:
  const Covariance* covariance_;
  Matrix points_;
  Matrix factor_;  // the Cholesky factor of the covariance, with a row for each observed or pending point
  std::vector<float> means_;
  std::vector<float> variances_;
  float squared_surprise_ = 0;
  float observed_ = 0;
};

}  // namespace autotune
