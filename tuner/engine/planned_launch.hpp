#pragma once

#include <string>

#include <autotune/detail/formula.hpp>

#include "core/compiled.hpp"
#include "core/trial.hpp"

namespace autotune {

/// A KernelConfig at one size, ready to launch or with the reason why it cannot be. Running it makes a Trial.
/// SpecFormulas fills in the first three members, and LaunchPlanner the rest.
struct PlannedLaunch {
  Launch launch;
  detail::Variables variables{};  // The spec's expressions read these.
  std::string failure;            // It is empty if the launch can start.

  const Compiled* function = nullptr;
  int kernel = 0;  // the function's id, from Executor::load
  Occupancy occupancy;

  [[nodiscard]] bool ok() const { return failure.empty(); }

  /// The trial of a launch that has not run yet.
  [[nodiscard]] Trial untimed_trial() const {
    Trial trial{.launch = launch, .resources = function->kernel.resources, .occupancy = occupancy};
    if (!ok()) trial.take({function->ok() ? Status::unlaunchable : Status::compile_error, failure, {}});
    return trial;
  }
};

}  // namespace autotune
