#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "search/space.hpp"

namespace autotune {

/// The admitted points found so far, in a seeded random order, so that any prefix is a fair sample.
class PointSample {
 public:
  /// `listed`: every admitted point, or empty to find them by drawing from the product.
  PointSample(const Space& space, std::uint64_t seed, std::span<const Point> listed);

  /// Looks on until `points` are found in all, or the predicate was asked `draws` more times.
  void extend(std::size_t points, std::uint64_t draws);

  [[nodiscard]] const std::vector<Point>& found() const { return found_; }
  /// There are no others.
  [[nodiscard]] bool complete() const { return undrawn_ == 0; }
  [[nodiscard]] std::uint64_t undrawn() const { return undrawn_; }
  /// How many points the space admits, going by the share so far.
  [[nodiscard]] double estimate() const;

 private:
  std::optional<Shuffle> shuffle_;
  std::vector<Point> found_;
  std::uint64_t drawn_ = 0;
  std::uint64_t undrawn_ = 0;
};

}  // namespace autotune
