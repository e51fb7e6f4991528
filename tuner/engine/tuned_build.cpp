#include "engine/tuned_build.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/bounds_search.hpp"

namespace autotune {

KernelConfig choose_build(LaunchPlanner& planner, std::deque<SizeEvaluator>& evaluators,
                          const std::vector<KernelConfig>& best_by_size) {
  const Spec& spec = planner.spec;
  std::vector<KernelConfig> builds{spec.baseline};
  builds.insert(builds.end(), best_by_size.begin(), best_by_size.end());
  std::vector<double> log_time(builds.size());
  for (SizeEvaluator& evaluator : evaluators) {
    evaluator.screen_replaced_functions();
    for (std::size_t b = 0; b < builds.size(); ++b) {
      if (planner.spec_formulas.violated(builds[b], evaluator.size()).empty())
        (void)evaluator.screen(builds[b]);
      if (builds[b].bounds.are_set()) screen_with_bounds(planner, evaluator, builds[b]);
      double least = INFINITY;
      for (const Trial& trial : evaluator.trials()) {
        if (same_build(spec.rule, trial.launch.config, builds[b])) least = std::min(least, trial.time_us());
      }
      log_time[b] += std::log(least);
    }
  }
  return builds[static_cast<std::size_t>(std::ranges::min_element(log_time) - log_time.begin())];
}

std::optional<Fallback> fallback_in(const KernelConfig& build, LaunchPlanner& planner,
                                    std::deque<SizeEvaluator>& evaluators, FinalistChecker& checker) {
  const Spec& spec = planner.spec;
  KernelConfig like_baseline = spec.baseline;
  like_baseline.max_registers = build.max_registers;
  like_baseline.bounds = build.bounds;
  for (std::size_t i = 0; i < spec.params.size(); ++i) {
    if (spec.params[i].kind == Parameter::Kind::macro) like_baseline.params[i] = build.params[i];
  }
  KernelConfig with_own_block = like_baseline;  // for a macro that the block is tied to
  with_own_block.block = build.block;

  for (const KernelConfig& config : {like_baseline, with_own_block}) {
    if (!same_function(spec.rule, config, like_baseline) ||
        (config.bounds.are_set() && config != like_baseline))
      continue;
    (void)planner.provider.confirm({&config, 1});
    const auto passes = [&](SizeEvaluator& evaluator) {
      if (!planner.spec_formulas.violated(config, evaluator.size()).empty()) return false;
      evaluator.screen_replaced_functions();
      const std::size_t index = evaluator.screen(config);
      return evaluator.trials()[index].status == Status::ok;
    };
    if (!std::ranges::all_of(evaluators, passes)) continue;
    const Trial trial = planner.plan(config, evaluators.front().size()).untimed_trial();
    if (loses_needed_residency(planner.kernel(), trial.occupancy,
                               planner.plan(spec.baseline, evaluators.front().size()).occupancy) &&
        config.bounds.are_set())
      continue;
    const auto passes_probes = [&](SizeEvaluator* evaluator) {
      const CheckResult check =
          checker.check(*evaluator, {trial}, evaluator->trials()[evaluator->screen(spec.baseline)].time_us())
              .front();
      return check.can_win() && check.exact_only.empty();
    };
    if (std::ranges::all_of(std::set{&evaluators.front(), &evaluators.back()}, passes_probes))
      return Fallback{config, trial.occupancy.blocks_per_sm};
  }
  return std::nullopt;
}

}  // namespace autotune
