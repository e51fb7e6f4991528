// Screening times are too noisy to pick a winner, so the fastest trials race: they are timed again in
// interleaved rounds, where a change of clocks affects all alike. Fill in a Race and call run_race. A config
// wins only if it `beats` the baseline, so a race may have no winner.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/trial.hpp"

namespace autotune {

/// The entrants of a race. Every index is into the trials.
struct Race {
  std::size_t baseline = 0;
  /// Groups of trials, each of which gets its own winner. The first gets the most places in the final.
  std::vector<std::vector<std::size_t>> classes;
  /// These run in the final however slow they are, so that the report can show their times.
  std::vector<std::size_t> timed_for_comparison;
  /// Only the three fastest then race, for three rounds, and a winner needs a clearer lead.
  bool is_brief = false;
  /// The entrants have their times from an earlier race, so only the final is run.
  bool skips_qualifying = false;
};

struct RaceResult {
  std::vector<std::optional<std::size_t>> winners;  // by class; empty where the baseline stays
  std::vector<std::size_t> finalists;               // fastest first
};

/// Verifies the trials with these indices again, and then takes `rounds` interleaved samples of each.
using Sampler = std::function<std::vector<Outcome>(std::span<const std::size_t> indices, int rounds)>;

/// Runs a short qualifying stage, and then a final that includes the baseline. Each trial that ran gets its
/// new time, or its new status if it failed to verify again.
RaceResult run_race(const Sampler& sample, std::vector<Trial>& trials, Race race);

/// The least difference from `baseline_us` that counts: 1%, and 0.1 us. One smaller than that depends on how
/// the kernel is launched, and can turn around between a graph and a stream.
constexpr double least_gain_us(double baseline_us) { return std::max(0.01 * baseline_us, 0.1); }

/// Whether the challenger is faster by more than least_gain_us and the noise, and passes a sign test. The
/// samples are paired by round. If they are too few for that test, the gap between the two sets of samples
/// must be twice as wide as either set.
bool beats(std::span<const double> challenger_us, std::span<const double> baseline_us);

}  // namespace autotune
