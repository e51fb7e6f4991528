#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_set>

#include "core/random_bits.hpp"
#include "search/space.hpp"

namespace autotune {

struct PointHash {
  std::size_t operator()(const Point& point) const {
    std::uint64_t hash = 0;
    for (const std::int64_t value : point) hash = random_bits(hash, static_cast<std::uint64_t>(value));
    return hash;
  }
};

/// Use it only to test membership. Iterating over it would make a search depend on the standard library.
using PointSet = std::unordered_set<Point, PointHash>;

/// Returns the values of the parameters that need a compile. Points that agree in them share one compile.
inline Point compiled_part_of(const Space& space, const Point& point) {
  Point build;
  for (std::size_t k = 0; k < space.parameters.size(); ++k) {
    if (space.parameters[k].needs_compile()) build.push_back(point[k]);
  }
  return build;
}

/// Seeded draws. Unlike <random>'s distributions, they are the same in every standard library.
class SeededRandom {
 public:
  explicit SeededRandom(std::uint64_t seed) : seed_(random_bits(seed, 0)) {}
  std::size_t below(std::size_t bound) { return random_bits(seed_, thrown_++) % bound; }

 private:
  std::uint64_t seed_;
  std::uint64_t thrown_ = 0;
};

}  // namespace autotune
