#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/parameter.hpp"
#include "core/trial.hpp"

namespace autotune {

/// A place in a search space: one value for each parameter.
using Point = std::vector<std::int64_t>;

/// A point that the search has tried.
struct PointTrial : Trial {
  Point point;
};

std::vector<Point> points_of(const std::vector<PointTrial>& trials);

/// Every combination of the parameters' values that `admits` accepts. It is never listed in full.
struct Space {
  std::vector<Parameter> parameters;
  std::function<bool(const Point&)> admits = [](const Point&) { return true; };

  /// Counts the combinations, admitted or not. Throws BadInput beyond 2^63.
  [[nodiscard]] std::uint64_t size() const;
  /// Returns the combination with this index. The first parameter varies fastest.
  [[nodiscard]] Point at(std::uint64_t index) const;
  [[nodiscard]] bool contains(const Point& point) const;
};

/// Visits each admitted point of a space once, in a seeded random order, in constant memory.
class Shuffle {
 public:
  Shuffle(const Space& space, std::uint64_t seed);

  /// Returns nothing once every point has been drawn, or if `patience` points in a row were not admitted.
  std::optional<Point> next(std::uint64_t patience);
  [[nodiscard]] bool spent() const { return drawn_ == size_; }

 private:
  [[nodiscard]] std::uint64_t permute(std::uint64_t index) const;

  const Space* space_;
  std::uint64_t size_;
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

}  // namespace autotune
