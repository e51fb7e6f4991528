// One timing sample is a burst of launches between two events. These functions choose how many. Their input
// times are rough, because they come from the launch that verified the config.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/backend.hpp"

namespace autotune {

inline constexpr int longest_burst = 64;

/// A burst spreads the fixed cost of its two events. Calls that are compared share one length, set by
/// `typical_us`, so what is left of that cost cannot reorder them. Only a far slower call gets a shorter one.
inline int burst_length(const TimingMethod& method, double target_us, double typical_us, double own_us) {
  if (method.cache == Cache::cold || method.restore_each_launch) return 1;
  const double shared = std::ceil(target_us / typical_us);
  return static_cast<int>(std::clamp(std::min(shared, 8 * target_us / own_us), 1.0, double{longest_burst}));
}

/// Below this, a rough time is mostly event overhead and cold misses, and many configs are nanoseconds apart.
inline constexpr double short_launch_us = 20;

inline double screening_burst_us(double typical_us) { return typical_us < short_launch_us ? 160 : 50; }
inline constexpr double racing_burst_us = 200;

/// Above this, the cache and the timer's cost are negligible, so screening takes one sample with no warm-up.
inline constexpr double long_launch_us = 400;

/// Returns 3 samples, of which the first is a warm-up, or 1 for a launch that is long or clearly slower than
/// the fastest so far. A burst always needs its warm-up, because a graph is slow the first time.
inline int screening_samples(int burst, double own_us, double fastest_us) {
  return own_us > long_launch_us || (burst == 1 && own_us > 1.15 * fastest_us + 5) ? 1 : 3;
}

/// Above this, a single launch is as exact as a burst, and every launch is felt. The launch that verifies a
/// config is then its screening sample too, and each later stage takes as few samples as it can.
inline constexpr double very_long_launch_us = 25'000;

inline int drift_samples(double baseline_us) { return baseline_us > very_long_launch_us ? 1 : 5; }

/// Whether a kernel's time on fresh data and on its own output differ by more than a timer's noise.
inline bool differs_by_drift(const Timing& fresh, const Timing& drifted) {
  const double margin = fresh.time_us * (0.03 + 2 * (fresh.noise + drifted.noise)) + 0.3;
  return std::abs(fresh.time_us - drifted.time_us) > margin;
}

}  // namespace autotune
