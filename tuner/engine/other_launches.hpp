#pragma once

#include <span>
#include <vector>

#include "engine/finalist_checker.hpp"

namespace autotune {

/// A captured kernel is timed at one launch, and its winner will also serve the program's others. This runs
/// each trial that has not failed yet on those launches, and records the first failure in its result.
void check_on_other_launches(LaunchPlanner& planner, std::span<const Spec> launches,
                             const std::vector<Trial>& trials, std::vector<CheckResult>& results);

}  // namespace autotune
