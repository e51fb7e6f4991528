#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "search/space.hpp"

namespace autotune {

/// Measures points for the search, which knows nothing else about GPUs or compilers. A subclass needs only
/// `screen`, so the same search runs on a real GPU and on recorded times. A config that fails is returned as
/// a Trial with that status.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Compiles, verifies and briefly times each point. The trials come in the points' order.
  virtual std::vector<Trial> screen(std::span<const Point> points) = 0;

  /// Hints that these points will be screened next.
  virtual void prefetch(std::span<const Point> /*points*/) {}

  /// Whether there is time to screen another point. The search has no clock, because it cannot know how much
  /// of a time budget must be left for verifying its winner.
  [[nodiscard]] virtual bool has_time() const { return true; }

  /// How many points a call of `screen` needs to keep the compilers and the GPU busy.
  [[nodiscard]] virtual std::size_t batch_size() const { return 8; }

  /// What is known of a point without compiling or running it, for a model to learn from. Each number is in
  /// [0, 1], and every point has the same count of them.
  [[nodiscard]] virtual std::vector<float> features(const Point& /*point*/) const { return {}; }
};

}  // namespace autotune
