#include "core/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/text.hpp"

namespace autotune {
namespace {

double median(std::vector<double>& values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

}  // namespace

Timing summarize(std::vector<double> samples_us) {
  constexpr double mad_to_sigma = 1.4826;
  const double time_us = median(samples_us);
  for (double& sample : samples_us) sample = std::abs(sample - time_us);
  return {time_us, time_us > 0 ? mad_to_sigma * median(samples_us) / time_us : 0};
}

void Trial::take(const Outcome& outcome) {
  status = outcome.status;
  reason = outcome.reason;
  timing.reset();
  if (status == Status::ok && !outcome.samples_us.empty()) timing = summarize(outcome.samples_us);
}

double Trial::time_us() const { return timing ? timing->time_us : std::numeric_limits<double>::infinity(); }

std::string as_attribute(const LaunchBounds& bounds) {
  return fmt::format("__launch_bounds__({}, {})", bounds.max_threads, bounds.min_blocks);
}

std::string to_string(const KernelConfig& config) {
  std::string text = "block " + to_string(config.block);
  if (config.waves > 0) text += fmt::format(", {} wave{}", config.waves, config.waves > 1 ? "s" : "");
  if (!config.params.empty()) text += ", " + to_string(config.params);
  if (config.max_registers > 0) text += fmt::format(", max_registers {}", config.max_registers);
  if (const auto& [max_threads, min_blocks, spills_to_shared] = config.bounds; config.bounds.are_set())
    text += fmt::format(", bounds ({}, {}){}", max_threads, min_blocks,
                        spills_to_shared ? " with shared spills" : "");
  if (config.carveout >= 0) text += fmt::format(", carveout {}", config.carveout);
  return text;
}

}  // namespace autotune
