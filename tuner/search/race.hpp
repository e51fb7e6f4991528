// Decides among the screened trials. A screening time only says who gets to race.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/trial.hpp"

namespace autotune {

/// Every index is into the trials.
struct Race {
  std::size_t baseline = 0;
  /// Each class has its own winner. The first gets the most places in the final.
  std::vector<std::vector<std::size_t>> classes;
  /// In the final whatever their times, to be shown.
  std::vector<std::size_t> timed_for_comparison;
};

struct RaceResult {
  std::vector<std::optional<std::size_t>> winners;  // by class; empty where the baseline stays
  std::vector<std::size_t> finalists;               // fastest first
};

/// Verifies the trials with these indices again, and then takes `rounds` samples of each, in turns.
using Sampler = std::function<std::vector<Outcome>(std::span<const std::size_t> indices, int rounds)>;

/// A short heat drops the losers, then the finalists and the baseline are timed in turns. Each trial that
/// ran gets its new time, or its new status if it failed to verify again.
RaceResult run_race(const Sampler& sample, std::vector<Trial>& trials, const Race& race);

/// The least difference from `baseline_us` that counts: 1%, and 0.1 us. One smaller than that depends on how
/// the kernel is launched, and can turn around between a graph and a stream.
constexpr double least_gain_us(double baseline_us) { return std::max(0.01 * baseline_us, 0.1); }

/// Whether `challenger` is faster by more than that and than the noise, and in too many rounds for chance.
/// The samples are paired by round.
bool beats(std::span<const double> challenger_us, std::span<const double> baseline_us);

}  // namespace autotune
