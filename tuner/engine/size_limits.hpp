// How far beyond its tuned size a lookup may serve a config.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/launch_planner.hpp"

namespace autotune {

/// The members are those of Winner.
struct SizeLimits {
  std::int64_t max_steps = 0;
  Values max_size;
};

/// Returns limits within which no thread gets more work than it had at the `passed_sizes`, and no index
/// overflows. The first of those sizes is the tuned one.
SizeLimits size_limits(LaunchPlanner& planner, const Trial& trial, const std::vector<Values>& passed_sizes,
                       bool passed_doubled_grid);

/// Whether a cooperative grid may not be resident at a larger size. A lookup cannot ask for the occupancy. It
/// keeps such a grid resident only by a cap of one wave, of as many blocks as were resident at the tuned
/// size.
bool may_outgrow_the_gpu(const LaunchRule& rule, const KernelConfig& config);

}  // namespace autotune
