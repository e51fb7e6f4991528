#include "engine/other_launches.hpp"

#include <algorithm>

#include "engine/launch_proofs.hpp"

namespace autotune {

void check_on_other_launches(LaunchPlanner& planner, std::span<const Spec> launches,
                             const std::vector<Trial>& trials, std::vector<CheckResult>& results) {
  const auto is_passing = [](const CheckResult& result) { return result.outcome.status == Status::ok; };
  for (const Spec& launch : launches) {
    if (std::ranges::none_of(results, is_passing)) return;
    LaunchPlanner other(launch, planner.provider, planner.gpu, planner.executor);
    const Values& size = launch.sizes.front();
    const PlannedLaunch baseline = other.plan(launch.baseline, size);
    const Workload workload = other.spec_formulas.workload(baseline, 0);
    const Outcome replay = baseline.ok() ? planner.executor->reference(workload)
                                         : Outcome{Status::unlaunchable, baseline.failure};
    for (std::size_t i = 0; i < trials.size(); ++i) {
      const KernelConfig& config = trials[i].launch.config;
      if (!is_passing(results[i])) continue;
      const auto take = [&](const Outcome& outcome) {
        if (outcome.status != Status::ok)
          results[i].outcome = {outcome.status, fmt::format("at {}, {}", launch.name, outcome.reason)};
      };
      const PlannedLaunch candidate = other.plan(config, size);
      if (!candidate.ok()) {
        // The winner replaces only the block that it was raced against.
        if (launch.baseline.block == planner.spec.baseline.block) take({Status::wrong, candidate.failure});
      } else if (replay.status == Status::ok) {
        planner.executor->screen(workload, {other.spec_formulas.call(candidate)}, std::nullopt, take);
      } else if (!runs_same_threads(other, candidate.launch, size)) {
        results[i].unverifiable = fmt::format("{} cannot be replayed: {}", launch.name, replay.reason);
      }
    }
  }
}

}  // namespace autotune
