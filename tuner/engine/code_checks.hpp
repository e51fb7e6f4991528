// Traces a launch through the kernel's PTX, with its real arguments and no GPU. This finds faults that a
// comparison of outputs can miss. With no PTX, it finds nothing.
#pragma once

#include <string>

#include "engine/launch_planner.hpp"

namespace autotune {

/// Throws BadInput, with the launch that the code suggests, if the baseline's block is not the one that the
/// kernel assumes, or if the baseline leaves most threads idle or part of an output unwritten. It also throws
/// for a texture or a surface that the spec does not describe as the kernel reads it.
void check_baseline_against_code(LaunchPlanner& planner, const Values& size);

/// Makes only the check of the block. It passes a baseline that cannot be launched at this size.
void check_baseline_block(LaunchPlanner& planner, const Values& size);

/// Describes an out-of-bounds access, to a shared array or a buffer, that the candidate makes and the
/// baseline does not. Returns an empty string if it finds none.
std::string find_memory_fault(LaunchPlanner& planner, const PlannedLaunch& candidate,
                              const PlannedLaunch& baseline);

}  // namespace autotune
