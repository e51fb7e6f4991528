#include "search/point_sample.hpp"

#include <utility>

#include "search/points.hpp"

namespace autotune {

PointSample::PointSample(const Space& space, std::uint64_t seed, std::span<const Point> listed)
    : found_(listed.begin(), listed.end()) {
  if (listed.empty()) {
    shuffle_.emplace(space, seed);
    undrawn_ = space.size();
  }
  SeededRandom random(seed);
  for (std::size_t i = found_.size(); i > 1; --i) std::swap(found_[i - 1], found_[random.below(i)]);
}

void PointSample::extend(std::size_t points, std::uint64_t draws) {
  for (; draws > 0 && !complete() && found_.size() < points; --draws, --undrawn_, ++drawn_) {
    if (auto point = shuffle_->next(1)) found_.push_back(std::move(*point));
  }
}

double PointSample::estimate() const {
  const double scale = drawn_ == 0 ? 1 : 1 + static_cast<double>(undrawn_) / static_cast<double>(drawn_);
  return static_cast<double>(found_.size()) * scale;
}

}  // namespace autotune
