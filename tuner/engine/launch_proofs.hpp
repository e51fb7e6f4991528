// What the analysis of a kernel's PTX proves of a config, so that no probe has to test it.
#pragma once

#include "engine/launch_planner.hpp"

namespace autotune {

/// Whether a config runs the baseline's code, with a block that the analysis proves to be equivalent.
bool is_proved_block_change(const LaunchPlanner& planner, const KernelConfig& config);

/// Whether that holds of a launch at this size, and it also has the baseline's threads on each axis. Nothing
/// about it then needs a test.
bool runs_same_threads(const LaunchPlanner& planner, const Launch& launch, const Values& size);

/// Whether a running program can be given this launch of a captured kernel in place of its own, with no
/// change to its source. That takes the same threads, a proof for any other block, and a kernel that can be
/// copied for any other bounds.
bool can_replace_in_program(const LaunchPlanner& planner, const Trial& trial, const Trial& baseline,
                            const Values& size);

}  // namespace autotune
