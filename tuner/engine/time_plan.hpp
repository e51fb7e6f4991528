#pragma once

#include <cstddef>
#include <optional>

#include "engine/size_evaluator.hpp"
#include "engine/tune.hpp"

namespace autotune {

/// A search that uses up a time budget leaves none to verify its winner. So this estimates, from the
/// baseline's time, what the race and the probes will take at one size, and ends the search early enough.
/// With no time budget it limits nothing, and only says how long the rest will take.
///
///     TimePlan plan(job, planner, evaluator, deadline, sizes_left);
///     if (plan.can_hold_winner()) while (plan.configs_that_fit() > 0) ...
///
/// It is an estimate, so an Executor::Deadline must guard the end. The baseline must have been screened.
class TimePlan {
 public:
  /// `deadline` is by the executor's clock, and infinite if there is none. `sizes_left` counts this one.
  TimePlan(const Job& job, LaunchPlanner& planner, SizeEvaluator& evaluator, double deadline,
           std::size_t sizes_left);

  /// Whether the time may hold one more config, its race and its probes.
  [[nodiscard]] bool can_hold_winner() const;
  /// How many configs to screen before asking again. It is 0 once their time is over.
  [[nodiscard]] std::size_t configs_that_fit() const;
  [[nodiscard]] bool has_time_for_bounds() const;
  [[nodiscard]] bool needs_brief_race() const;

  /// A time budget that should hold a verified winner at every size like this one.
  [[nodiscard]] double ample_budget() const;
  /// Of the whole job. It is 0 in the first second, and if nothing says when the search will end.
  [[nodiscard]] double seconds_left(std::size_t screened, std::size_t planned) const;

 private:
  /// The seconds from the end of the search to a verified winner, at best and with some bad luck.
  struct Finish {
    double least_seconds = 0;
    double ample_seconds = 0;
  };

  [[nodiscard]] const Finish& finish() const;
  [[nodiscard]] double probe_seconds(const Trial& trial, bool is_ample) const;
  [[nodiscard]] double shares(std::size_t sizes) const;
  [[nodiscard]] double now() const { return planner_.executor->now(); }

  const Job& job_;
  LaunchPlanner& planner_;
  const Values& size_;
  const Trial baseline_;
  const double start_;
  const double deadline_;
  const std::size_t sizes_left_;
  const double launch_seconds_;  // It includes the host's work around a launch.
  const double config_seconds_;
  double search_end_ = INFINITY;
  double bounds_end_ = INFINITY;
  mutable std::optional<Finish> finish_;  // Most runs never need it.
};

}  // namespace autotune
