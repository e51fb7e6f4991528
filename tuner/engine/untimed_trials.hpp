// Finds out, with no GPU, which configs of a space compile and fit on an SM. Nothing here is timed.
#pragma once

#include <vector>

#include "engine/launch_planner.hpp"
#include "profile/size_report.hpp"
#include "search/space.hpp"

namespace autotune {

/// Lists the admitted configs if they are few and need at most `most_compiles`. Otherwise the list is empty.
std::vector<KernelConfig> list_if_small(const Spec& spec, const Space& space, std::size_t most_compiles);

/// A trial for each block of the space, with all else as in the baseline.
std::vector<Trial> untimed_block_trials(LaunchPlanner& planner, const Values& size);

/// The whole space if it is small, and otherwise its blocks. Throws BadInput wherever tuning would.
SizeReport untimed_report(LaunchPlanner& planner, const Values& size, const Budget& budget);

}  // namespace autotune
