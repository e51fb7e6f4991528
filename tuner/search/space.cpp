#include "search/space.hpp"

#include <algorithm>
#include <bit>

#include "core/random_bits.hpp"
#include "support/errors.hpp"

namespace autotune {

std::vector<Point> points_of(const std::vector<PointTrial>& trials) {
  std::vector<Point> points(trials.size());
  std::ranges::transform(trials, points.begin(), &PointTrial::point);
  return points;
}

std::uint64_t Space::size() const {
  std::int64_t product = 1;
  for (const Parameter& parameter : parameters) {
    if (__builtin_mul_overflow(product, std::ssize(parameter.values), &product)) {
      throw BadInput("the space has more than 2^63 points; list fewer values");
    }
  }
  return static_cast<std::uint64_t>(product);
}

Point Space::at(std::uint64_t index) const {
  Point point(parameters.size());
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    point[k] = parameters[k].values[index % parameters[k].values.size()];
    index /= parameters[k].values.size();
  }
  return point;
}

bool Space::contains(const Point& point) const {
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (std::ranges::find(parameters[k].values, point[k]) == parameters[k].values.end()) return false;
  }
  return admits(point);
}

Shuffle::Shuffle(const Space& space, std::uint64_t seed) : space_(&space), size_(space.size()), seed_(seed) {}

std::optional<Point> Shuffle::next(std::uint64_t patience) {
  for (; patience > 0 && !spent(); --patience) {
    Point point = space_->at(permute(drawn_++));
    if (space_->admits(point)) return point;
  }
  return std::nullopt;
}

// A Feistel network permutes the next power of four; walking its cycles keeps the result within the space.
std::uint64_t Shuffle::permute(std::uint64_t index) const {
  const auto half = static_cast<unsigned>(std::bit_width(size_) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    for (std::uint64_t round = 0; round < 6; ++round) {
      const std::uint64_t low = index & mask;
      index = low << half | ((index >> half ^ random_bits(random_bits(seed_, round), low)) & mask);
    }
  } while (index >= size_);
  return index;
}

}  // namespace autotune
