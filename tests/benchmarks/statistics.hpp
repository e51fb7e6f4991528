#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace autotune::benchmarks {

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// A standard deviation that one outlier cannot inflate: the median absolute deviation, scaled to match.
inline double noise(const std::vector<double>& values) {
  const double middle = median(values);
  std::vector<double> deviations(values.size());
  std::ranges::transform(values, deviations.begin(), [&](double value) { return std::abs(value - middle); });
  return 1.4826 * median(deviations);
}

/// Spearman's rank correlation. Ties share their mean rank.
inline double rank_correlation(const std::vector<double>& a, const std::vector<double>& b) {
  // Twice the distance from the middle rank.
  const auto centred_rank = [](const std::vector<double>& values, double value) {
    return static_cast<double>(std::ranges::count_if(values, [&](double other) { return other < value; }) -
                               std::ranges::count_if(values, [&](double other) { return other > value; }));
  };
  double ab = 0;
  double aa = 0;
  double bb = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double x = centred_rank(a, a[i]);
    const double y = centred_rank(b, b[i]);
    ab += x * y;
    aa += x * x;
    bb += y * y;
  }
  return ab / std::sqrt(aa * bb);
}

}  // namespace autotune::benchmarks
