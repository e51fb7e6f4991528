// A program has one value of each macro, one register limit and one set of launch bounds, whatever its size.
// Together those are its build. These functions choose the build once every size has been tuned.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "engine/finalist_checker.hpp"
#include "profile/profile.hpp"

namespace autotune {

/// Of the builds that won at some size, returns the one with the least geometric mean time over all sizes, or
/// else the baseline's.
KernelConfig choose_build(LaunchPlanner& planner, std::deque<SizeEvaluator>& evaluators,
                          const std::vector<KernelConfig>& best_by_size);

/// Finds the baseline's replacement in a build: it launches the same template, and passes at every size.
std::optional<Fallback> fallback_in(const KernelConfig& build, LaunchPlanner& planner,
                                    std::deque<SizeEvaluator>& evaluators, FinalistChecker& checker);

}  // namespace autotune
