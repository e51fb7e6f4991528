#include "engine/untimed_trials.hpp"

#include <algorithm>
#include <set>

#include "engine/config_space.hpp"
#include "engine/size_evaluator.hpp"

namespace autotune {
namespace {

std::vector<Trial> trials_of(LaunchPlanner& planner, const std::vector<KernelConfig>& configs,
                             const Values& size) {
  for (const KernelConfig& config : configs) planner.provider.prefetch(config);
  std::vector<Trial> trials;
  trials.reserve(configs.size());
  for (const PlannedLaunch& planned : planner.plan(configs, size)) trials.push_back(planned.untimed_trial());
  return trials;
}

std::vector<KernelConfig> block_configs(const LaunchPlanner& planner, const Values& size) {
  constexpr std::uint64_t most_tried = 1 << 20;
  Space space = space_of(planner.spec, planner.spec_formulas, planner.gpu, size, nullptr);
  const Point baseline = point_of(planner.spec.baseline);
  for (std::size_t parameter = 3; parameter < baseline.size(); ++parameter)
    space.parameters[parameter].values = {baseline[parameter]};
  std::vector<KernelConfig> configs;
  for (std::uint64_t i = 0; i < std::min(space.size(), most_tried); ++i) {
    if (const Point point = space.at(i); space.admits(point))
      configs.push_back(config_of(planner.spec, point));
  }
  std::ranges::stable_sort(configs, {}, [](const KernelConfig& config) { return config.block.volume(); });
  return configs;
}

}  // namespace

std::vector<KernelConfig> list_if_small(const Spec& spec, const Space& space, std::size_t most_compiles) {
  constexpr std::uint64_t most_points = 20000;
  if (space.size() > most_points) return {};
  std::vector<KernelConfig> configs;
  std::set<Point> functions;
  for (std::uint64_t i = 0; i < space.size(); ++i) {
    Point point = space.at(i);
    if (!space.admits(point)) continue;
    configs.push_back(config_of(spec, point));
    for (std::size_t parameter = 0; parameter < point.size(); ++parameter)
      point[parameter] *= space.parameters[parameter].needs_compile() ? 1 : 0;
    functions.insert(std::move(point));
    if (functions.size() > most_compiles) return {};
  }
  return configs;
}

std::vector<Trial> untimed_block_trials(LaunchPlanner& planner, const Values& size) {
  return trials_of(planner, block_configs(planner, size), size);
}

SizeReport untimed_report(LaunchPlanner& planner, const Values& size, const Budget& budget) {
  constexpr std::size_t most_compiles = 16;
  const Journal no_journal;
  const SizeEvaluator evaluator(planner, no_journal, size, Cache::warm, 0);
  evaluator.check(UINT64_MAX);

  std::vector<KernelConfig> configs = list_if_small(planner.spec, evaluator.space(), most_compiles);
  if (configs.empty()) configs = block_configs(planner, size);
  std::erase(configs, planner.spec.baseline);
  configs.insert(configs.begin(), planner.spec.baseline);
  if (budget.configs > 0) configs.resize(std::min(configs.size(), static_cast<std::size_t>(budget.configs)));
  return {.size = size,
          .trials = trials_of(planner, configs, size),
          .block_freedom = planner.kernel().blocks.freedom,
          .block_freedom_reason = planner.kernel().blocks.reason};
}

}  // namespace autotune
