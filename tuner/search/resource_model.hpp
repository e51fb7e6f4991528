#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "search/space.hpp"

namespace autotune {

/// Predicts a point's resources before it is compiled, from those of the points tried.
///
/// Registers and shared memory follow products of tile sizes, so a power law in the parameters fits them from
/// a few trials. They explain jumps in time (a spill, one block fewer on an SM) that no single parameter
/// shows.
class ResourceModel {
 public:
  static constexpr std::size_t count = 3;

  explicit ResourceModel(std::span<const PointTrial> trials);

  /// Registers with spills, shared memory, and occupancy. Each is near [0, 1] over the trials, or 0 where
  /// they do not differ in it.
  [[nodiscard]] std::array<float, count> at(const Point& point) const;

 private:
  std::vector<float> centre_;  // the mean logarithm of each parameter
  std::array<std::vector<float>, count> exponents_;
};

}  // namespace autotune
