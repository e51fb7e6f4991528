#include "search/resource_model.hpp"

#include <algorithm>
#include <cmath>

#include "search/matrix.hpp"

namespace autotune {
namespace {

float logarithm(double value) { return std::log(static_cast<float>(std::max(value, 0.5))); }

std::array<float, ResourceModel::count> measures(const PointTrial& trial) {
  const Resources& used = trial.resources;
  return {logarithm(used.registers + static_cast<double>(used.local_bytes) / 4),
          // Less than a kibibyte limits nothing.
          logarithm(1024 + static_cast<double>(used.static_shared_bytes + trial.launch.shared_bytes)),
          static_cast<float>(trial.occupancy.fraction)};
}

}  // namespace

// Ridge regression on centred logarithms.
ResourceModel::ResourceModel(std::span<const PointTrial> trials) {
  std::vector<const PointTrial*> compiled;
  for (const PointTrial& trial : trials) {
    if (trial.resources.registers > 0) compiled.push_back(&trial);
  }
  if (compiled.empty()) return;

  const std::size_t parameters = compiled.front()->point.size();
  Matrix logs(parameters, compiled.size());
  centre_.resize(parameters);
  for (std::size_t k = 0; k < parameters; ++k) {
    for (std::size_t t = 0; t < compiled.size(); ++t) {
      logs[k][t] = logarithm(static_cast<double>(compiled[t]->point[k]));
      centre_[k] += logs[k][t] / static_cast<float>(compiled.size());
    }
    for (float& cell : logs[k]) cell -= centre_[k];
  }
  Matrix gram(parameters, parameters);
  for (std::size_t k = 0; k < parameters; ++k) {
    std::ranges::copy(multiply(logs, logs[k]), gram[k].begin());
    gram[k][k] = gram[k][k] * 1.01F + 1;
  }
  const Matrix solver = inverse(gram);

  for (std::size_t m = 0; m < count; ++m) {
    std::vector<float> measured;
    measured.reserve(compiled.size());
    for (const PointTrial* trial : compiled) measured.push_back(measures(*trial)[m]);
    const auto [low, high] = std::ranges::minmax(measured);
    if (low == high) continue;
    for (float& value : measured) value = (value - low) / (high - low);
    exponents_[m] = multiply(solver, multiply(logs, measured));
  }
}

std::array<float, ResourceModel::count> ResourceModel::at(const Point& point) const {
  std::array<float, count> expected{};
  for (std::size_t k = 0; k < centre_.size(); ++k) {
    const float offset = logarithm(static_cast<double>(point[k])) - centre_[k];
    for (std::size_t m = 0; m < count; ++m) {
      if (!exponents_[m].empty()) expected[m] += exponents_[m][k] * offset;
    }
  }
  return expected;
}

}  // namespace autotune
