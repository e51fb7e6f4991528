// Other code than the baseline's may compute in fewer bits. It then passes every test, and goes wrong at a
// size that is too large to test. These functions find such configs.
#pragma once

#include <string>

#include "engine/launch_planner.hpp"

namespace autotune {

/// Whether each parameter that is not a macro has the baseline's value.
bool differs_only_in_macros(const Spec& spec, const KernelConfig& config);

/// Whether a config must be kept from sizes beyond those that it has passed. That holds if it has another
/// type, named constant, `bool` or kernel than the baseline, or if a trace shows that its integers
/// overflow first.
bool may_overflow_at_larger_size(LaunchPlanner& planner, const KernelConfig& config, const Values& size);

/// A lookup cannot keep a config from a size that is no axis, nor take a macro out of the program. If this
/// config would overflow for either reason, this says so and gives the fix. Otherwise it is empty.
std::string why_lookup_cannot_avoid_overflow(LaunchPlanner& planner, const KernelConfig& config,
                                             const Values& size);

}  // namespace autotune
