#include "search/candidates.hpp"

#include <algorithm>
#include <utility>

namespace autotune {
namespace {

constexpr std::size_t scattered_quota = 192;
constexpr std::size_t neighbour_quota = 256;
constexpr std::size_t mutant_quota = 384;
constexpr std::size_t max_values_per_parameter = 64;
constexpr std::uint64_t draws_a_round = 4096;

}  // namespace

Candidates::Candidates(const Space& space, PointSample& sample, std::uint64_t seed)
    : space_(&space), sample_(&sample), random_(seed) {
  for (std::size_t k = 0; k < space.parameters.size(); ++k) {
    if (space.parameters[k].values.size() > 1) varying_parameters_.push_back(k);
  }
}

std::vector<Point> Candidates::scattered(std::size_t count) {
  // A sample of this size represents any space, and bounds the memory of a long search.
  const std::size_t enough = taken_.size() + 65536;
  sample_->extend(std::min(cursor_ + count, enough), draws_a_round);
  const std::vector<Point>& found = sample_->found();
  std::vector<Point> points;
  for (std::size_t seen = 0; seen < found.size() && points.size() < count; ++seen, ++cursor_) {
    if (cursor_ == found.size()) cursor_ = 0;
    if (!taken_.contains(found[cursor_])) points.push_back(found[cursor_]);
  }
  return points;
}

Point Candidates::mutated(Point point, int changes) {
  for (; changes > 0 && !varying_parameters_.empty(); --changes) {
    const std::size_t k = varying_parameters_[random_.below(varying_parameters_.size())];
    const std::vector<std::int64_t>& values = space_->parameters[k].values;
    point[k] = values[random_.below(values.size())];
  }
  return point;
}

std::vector<Point> Candidates::around(std::span<const Point> leaders, std::span<const Point> leads) {
  std::vector<Point> points;
  PointSet seen;
  const auto offer = [&](const Point& point) {
    if (!taken_.contains(point) && seen.insert(point).second && space_->contains(point))
      points.push_back(point);
  };
  for (const Point& lead : leads) offer(lead);
  for (const Point& point : scattered(scattered_quota)) offer(point);

  // Offer every change of one parameter, for as many of the leaders as fit.
  std::size_t quota = points.size() + neighbour_quota;
  for (const Point& leader : leaders) {
    if (points.size() >= quota) break;
    for (const std::size_t k : varying_parameters_) {
      const std::vector<std::int64_t>& values = space_->parameters[k].values;
      Point point = leader;
      for (std::size_t v = 0; v < std::min(values.size(), max_values_per_parameter); ++v) {
        point[k] = values[values.size() <= max_values_per_parameter ? v : random_.below(values.size())];
        offer(point);
      }
    }
  }

  // Changing several parameters at once gets past constraints that tie them together.
  quota = points.size() + mutant_quota;
  for (std::uint64_t draw = 0; draw < draws_a_round / 2 && points.size() < quota; ++draw) {
    const std::span<const Point> parents = draw % 2 == 0 || leads.empty() ? leaders : leads;
    const Point& parent = parents[random_.below(1 + random_.below(parents.size()))];  // mostly an early one
    offer(mutated(parent, 1 + static_cast<int>(random_.below(3))));
  }
  return points;
}

}  // namespace autotune
