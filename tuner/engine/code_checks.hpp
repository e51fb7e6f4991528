// A launch held against the kernel's code, with its real arguments and no GPU. These find faults that a
// comparison of outputs can miss. With no PTX, they find nothing.
#pragma once

#include <string>

#include "engine/launch_planner.hpp"

namespace autotune {

/// Throws BadInput, with the launch that the code suggests, if the baseline is outside the kernel's tie to
/// its block, leaves most of its threads idle, or leaves part of an output unwritten. It also refuses a
/// texture or a surface that the spec does not give as the kernel reads it.
void check_baseline_against_code(LaunchPlanner& planner, const Values& size);

/// How a launch leaves its shared arrays or its buffers where the baseline does not. It is empty if no such
/// access was found.
std::string find_memory_fault(LaunchPlanner& planner, const PlannedLaunch& candidate,
                              const PlannedLaunch& baseline);

}  // namespace autotune
