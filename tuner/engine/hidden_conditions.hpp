// A lookup cannot evaluate a condition on a size that is no axis, so it serves a winner even where that is
// false. The probes must therefore try the winner there.
#pragma once

#include <vector>

#include "engine/launch_planner.hpp"

namespace autotune {

/// Whether the spec's "where" allows the config at this size. A condition that cannot be evaluated does not.
bool meets_conditions(const LaunchPlanner& planner, const KernelConfig& config, const Values& size);

/// Returns a few sizes near `base` at which such a condition allows the baseline and forbids the config.
std::vector<Values> sizes_beyond_conditions(const LaunchPlanner& planner, const KernelConfig& config,
                                            const Values& base);

/// Returns the spec with only the conditions that a lookup evaluates.
Spec without_hidden_conditions(Spec spec);

}  // namespace autotune
