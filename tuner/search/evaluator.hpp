#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "search/space.hpp"

namespace autotune {

/// All that a search knows of where its times come from.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Compiles, verifies and briefly times each point. The trials come in the points' order.
  virtual std::vector<Trial> screen(std::span<const Point> points) = 0;

  /// A hint that these points are next.
  virtual void prefetch(std::span<const Point> /*points*/) {}

  /// How many points it takes to keep the runner busy.
  [[nodiscard]] virtual std::size_t batch_size() const { return 8; }

  /// What is known of a point without compiling or running it, for a model to learn from. Each number is in
  /// [0, 1], and every point has the same count of them.
  [[nodiscard]] virtual std::vector<float> features(const Point& /*point*/) const { return {}; }
};

}  // namespace autotune
