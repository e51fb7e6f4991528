#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/gpu.hpp"
#include "core/values.hpp"

namespace autotune {

/// One choice of everything that tuning varies. It holds no problem size, so a winner can serve other sizes:
/// LaunchPlanner turns it into a Launch at one size, and running that gives a Trial.
/// `waves` caps the grid at that many times the blocks that the GPU holds at once. 0 is no cap.
struct KernelConfig {
  Dims block;
  int waves = 0;
  int carveout = -1;      // -1: the driver's default
  int max_registers = 0;  // 0: the compiler's choice
  Values params;          // the spec's "params", then its "macros"
  LaunchBounds bounds{};  // If they are not set, the kernel keeps those that it was written with.

  bool operator==(const KernelConfig&) const = default;
};

/// A config with its grid and dynamic shared memory at one problem size.
struct Launch {
  KernelConfig config;
  Dims grid;
  std::int64_t shared_bytes = 0;
};

enum class Status : std::uint8_t { ok, wrong, fault, timeout, compile_error, unlaunchable };

inline constexpr std::array<std::string_view, 6> status_names{"ok",      "wrong",         "fault",
                                                              "timeout", "compile_error", "unlaunchable"};

constexpr std::string_view to_string(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

struct Timing {
  double time_us = 0;  // the median
  double noise = 0;    // the samples' robust standard deviation, divided by the median
};

/// Computes the median and the noise. Needs at least one sample.
Timing summarize(std::vector<double> samples_us);

/// The lowest and the highest finite value that a launch wrote to a buffer. With none, `lowest` is the
/// larger.
struct WrittenRange {
  double lowest = std::numeric_limits<double>::max();
  double highest = std::numeric_limits<double>::lowest();
};

/// The result of running a launch on the GPU.
struct Outcome {
  Status status = Status::ok;
  std::string reason;
  std::vector<double> samples_us;
  std::vector<WrittenRange> written{};  // Backend::prepare gives one for each buffer.
};

/// A winner may be at most 2% slower than the baseline with the cache in the state that it was not raced in.
inline constexpr double least_other_cache_speedup = 1 / 1.02;

/// The record of one config at one size: its launch, whether it passed, and its time. Searches, races and
/// reports all work on trials. `take` updates one after each run, so a trial that passed may fail later.
struct Trial {
  Launch launch;
  Status status = Status::ok;
  std::string reason;            // for any status but ok
  std::optional<Timing> timing;  // measured, never predicted
  Resources resources;
  Occupancy occupancy;
  double other_cache_speedup = 0;  // over the baseline, with the cache in the other state; 0 if not measured

  /// Copies the outcome's status, and its timing if it has samples.
  void take(const Outcome& outcome);

  /// Returns infinity if the trial was not timed, so that it sorts last.
  [[nodiscard]] double time_us() const;
};

inline KernelConfig with_bounds(KernelConfig config, const LaunchBounds& bounds) {
  config.bounds = bounds;
  return config;
}

/// "__launch_bounds__(256, 1)".
std::string as_attribute(const LaunchBounds& bounds);

/// "block 128, 2 waves, ITEMS=4".
std::string to_string(const KernelConfig& config);

}  // namespace autotune
