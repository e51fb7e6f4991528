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
  /// `listed` has every admitted point. If it is empty, points are drawn at random from the space.
  PointSample(const Space& space, std::uint64_t seed, std::span<const Point> listed);

  /// Draws until the sample holds `points`, or for at most `draws` more calls of Space::admits.
  void extend(std::size_t points, std::uint64_t draws);

  [[nodiscard]] const std::vector<Point>& found() const { return found_; }
  /// Whether the sample holds every admitted point.
  [[nodiscard]] bool complete() const { return undrawn_ == 0; }
  [[nodiscard]] std::uint64_t undrawn() const { return undrawn_; }
  /// Estimates how many points the space admits, from the share of draws that it has admitted.
  [[nodiscard]] double estimate() const;

 private:
  std::optional<Shuffle> shuffle_;
  std::vector<Point> found_;
  std::uint64_t drawn_ = 0;
  std::uint64_t undrawn_ = 0;
};

}  // namespace autotune
