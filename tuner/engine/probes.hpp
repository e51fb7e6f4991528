// The sizes and the data on which a config is checked before it may win, besides those that it was timed on.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/input_change.hpp"
#include "engine/launch_planner.hpp"

namespace autotune {

/// One check against the baseline.
struct Probe {
  Values size;
  TestData data;
  InputChange change;
  /// The config runs with twice its waves, because a lookup may give it a larger grid than it was timed with.
  bool doubles_grid = false;
  /// The probes that raise one size or scalar step by step share its name here. A fault of the baseline ends
  /// them.
  std::string series;

  auto operator<=>(const Probe&) const = default;
};

/// Whether a setting runs the same code as the baseline, in a block that the analysis proves it free of.
bool is_reblocking(const LaunchPlanner& planner, const KernelConfig& config);

/// Whether the grid keeps growing with that axis of the size. If it does not, each thread gets more work.
bool grid_follows(const LaunchPlanner& planner, const KernelConfig& config, const Values& size,
                  std::size_t axis);

/// The probes for a trial at `tuned_size`. Large ones fit in `free_bytes`, and in a time that follows from
/// the baseline's.
std::vector<Probe> plan_probes(LaunchPlanner& planner, const Trial& trial, const Values& tuned_size,
                               double baseline_us, std::uint64_t free_bytes);

}  // namespace autotune
