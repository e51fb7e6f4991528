// The search knows only points, which are lists of numbers. This is where the engine's configs meet them.
#pragma once

#include <optional>
#include <vector>

#include "engine/size_evaluator.hpp"
#include "engine/time_plan.hpp"
#include "engine/tune.hpp"

namespace autotune {

/// The baseline with the block of cudaOccupancyMaxPotentialBlockSize, if the spec allows that block. It is a
/// warp wide if it has several dimensions.
std::optional<KernelConfig> occupancy_api_config(const LaunchPlanner& planner,
                                                 const SizeEvaluator& evaluator);

/// Screens the configs that the search picks from the job's space. It starts with the `required` ones, and
/// then takes the `hints` that lie in the space. It ends when the plan has no more time for it.
void search_configs(const Job& job, LaunchPlanner& planner, SizeEvaluator& evaluator,
                    const std::vector<KernelConfig>& required, const std::vector<KernelConfig>& hints,
                    const TimePlan& plan, Progress& progress);

}  // namespace autotune
