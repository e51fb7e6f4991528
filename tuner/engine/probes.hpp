// The sizes and the data on which a config is checked before it may win, besides those that it was timed on.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/input_change.hpp"
#include "engine/launch_planner.hpp"

namespace autotune {

/// A probe's size grows only as far as keeps a launch under this.
inline constexpr double longest_probe_us = 500'000;

/// One check against the baseline.
struct Probe {
  /// All but the first mean the spec that `with_spare_buffers` gives.
  enum class Buffers : std::uint8_t {
    as_in_spec,
    for_pointers,        // The probe tests the code behind a pointer that is null or an alias.
    zeros_for_pointers,  // The same, and a null pointer leads to zeros, as a mask may.
    for_long_rows,       // The probe raises a bound beyond the spec's own buffers.
  };

  Values size;
  TestData data;
  InputChange change;
  /// The config runs with twice its waves, because a lookup may give it a larger grid than it was timed with.
  bool doubles_grid = false;
  /// Names the size or scalar that a series of probes raises step by step. If the baseline faults or hangs in
  /// one, those beyond it are skipped.
  std::string series;
  bool only_limits_size = false;  // A config that fails it still serves the smaller sizes that it has passed.
  Buffers buffers = Buffers::as_in_spec;

  auto operator<=>(const Probe&) const = default;

  [[nodiscard]] bool has_spare_buffers() const { return buffers != Buffers::as_in_spec; }
  /// Whether this is a later step of the same series as `other`, with all else equal.
  [[nodiscard]] bool is_beyond(const Probe& other) const;
};

/// Whether the grid keeps growing with that axis of the size. If it does not, each thread gets more work.
bool grid_follows(const LaunchPlanner& planner, const KernelConfig& config, const Values& size,
                  std::size_t axis);

/// Returns the probes for a trial at `tuned_size`. `free_bytes` and `baseline_us` limit how large they get.
/// A captured launch has memory for its own size alone, so its probes change only the data and the scalars.
std::vector<Probe> plan_probes(LaunchPlanner& planner, const Trial& trial, const Values& tuned_size,
                               double baseline_us, std::uint64_t free_bytes);

}  // namespace autotune
