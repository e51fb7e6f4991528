#pragma once

#include "engine/finalist_checker.hpp"

namespace autotune {

/// A kernel that is written for one block gives a wrong output in any other, and no comparison with that
/// output can show it. So a baseline that is only a guess needs evidence. The kernel's use of shared memory
/// must be written for that block, or else half or twice the block must give the same output in every probe.
///
/// Throws BadInput if there is no such evidence.
void confirm_guessed_baseline(LaunchPlanner& planner, SizeEvaluator& evaluator, FinalistChecker& checker);

}  // namespace autotune
