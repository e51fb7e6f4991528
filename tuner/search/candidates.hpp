#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "search/point_sample.hpp"
#include "search/points.hpp"
#include "search/space.hpp"

namespace autotune {

/// Offers the model a bounded number of points to choose from, however large the space.
class Candidates {
 public:
  Candidates(const Space& space, PointSample& sample, std::uint64_t seed);

  /// Marks a point as tried or about to be. It is never offered again.
  void take(const Point& point) { taken_.insert(point); }

  /// Up to `count` points from all over the space, other ones each time.
  std::vector<Point> scattered(std::size_t count);

  /// Returns the `leads` (promising but untried), points near them and near the `leaders` (the fastest so
  /// far), and scattered ones, without repeats. Both lists have their best first, and `leaders` is not empty.
  std::vector<Point> around(std::span<const Point> leaders, std::span<const Point> leads);

 private:
  Point mutated(Point point, int changes);

  const Space* space_;
  PointSample* sample_;
  SeededRandom random_;
  std::vector<std::size_t> varying_parameters_;  // the parameters with more than one value
  PointSet taken_;
  std::size_t cursor_ = 0;  // into the sample
};

}  // namespace autotune
