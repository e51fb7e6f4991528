#include "engine/config_search.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "core/occupancy.hpp"
#include "engine/config_space.hpp"
#include "search/search.hpp"

namespace autotune {
namespace {

/// It ends a search in the middle of a batch. The SizeEvaluator has every trial, so nothing is lost.
struct SearchTimeIsOver : std::exception {};

class PointEvaluator final : public Evaluator {
 public:
  PointEvaluator(LaunchPlanner& planner, SizeEvaluator& evaluator, const TimePlan& plan)
      : planner_(planner), evaluator_(evaluator), plan_(plan) {}

  std::vector<Trial> screen(std::span<const Point> points) override {
    std::vector<KernelConfig> configs;
    for (const Point& point : points) configs.push_back(config_of(planner_.spec, point));
    std::vector<Trial> trials;
    while (trials.size() < configs.size()) {
      for (const std::size_t index :
           evaluator_.screen(next_in_time(std::span(configs).subspan(trials.size()))))
        trials.push_back(evaluator_.trials()[index]);
    }
    return trials;
  }

  void prefetch(std::span<const Point> points) override {
    for (const Point& point : points) planner_.provider.prefetch(config_of(planner_.spec, point));
  }

  [[nodiscard]] bool has_time() const override { return plan_.configs_that_fit() > 0; }

  [[nodiscard]] std::size_t batch_size() const override {
    return std::clamp(planner_.provider.parallelism(), 8U, 16U);
  }

  // The baseline's registers stand in for those of a function that is not compiled yet.
  [[nodiscard]] std::vector<float> features(const Point& point) const override {
    const KernelConfig config = config_of(planner_.spec, point);
    const std::int64_t shared_bytes = std::max<std::int64_t>(
        planner_.spec_formulas.place(config, evaluator_.size(), 0).launch.shared_bytes, 0);
    Resources resources = planner_.kernel().resources;
    resources.max_threads = max_threads_per_block;
    const Occupancy occupancy =
        occupancy_of(planner_.gpu, resources, config.block, shared_bytes, config.carveout);
    const double blocks =
        static_cast<double>(planner_.spec_formulas.place(config, evaluator_.size(), occupancy.blocks_per_sm)
                                .launch.grid.volume());
    const auto scaled = [](double value, double bits) {
      return static_cast<float>(std::min(std::log2(value) / bits, 1.0));
    };
    return {scaled(static_cast<double>(config.block.volume()), 10), static_cast<float>(occupancy.fraction),
            scaled(1 + blocks / planner_.gpu.model.sm_count, 12)};
  }

 private:
  /// Returns the first few configs: those that are compiled, and that there is time to screen.
  std::span<const KernelConfig> next_in_time(std::span<const KernelConfig> configs) {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      const std::size_t fit = plan_.configs_that_fit();
      if (fit == SIZE_MAX) return configs;
      if (fit == 0) throw SearchTimeIsOver();
      std::size_t count = 0;
      while (count < std::min(fit, configs.size()) && planner_.provider.is_ready(configs[count])) ++count;
      if (count > 0) return configs.first(count);
    }
  }

  LaunchPlanner& planner_;
  SizeEvaluator& evaluator_;
  const TimePlan& plan_;
};

}  // namespace

std::optional<KernelConfig> occupancy_api_config(const LaunchPlanner& planner,
                                                 const SizeEvaluator& evaluator) {
  const Spec& spec = planner.spec;
  if (spec.rule.block_is_compiled) return std::nullopt;
  const auto threads =
      static_cast<unsigned>(planner.executor->suggested_block(evaluator.workload().baseline));
  KernelConfig config = spec.baseline;
  config.block = spec.block_rank == 1 ? Dims{threads} : Dims{warp_size, threads / warp_size};
  Space space = evaluator.space();
  const Point point = point_of(config);
  // Only the block has to be one that the spec allows. The rest is the baseline's.
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (i >= spec.block.size() || spec.block.at(i).empty()) space.parameters[i].values = {point[i]};
  }
  return config.block.volume() > 0 && space.contains(point) ? std::optional(config) : std::nullopt;
}

void search_configs(const Job& job, LaunchPlanner& planner, SizeEvaluator& evaluator,
                    const std::vector<KernelConfig>& required, const std::vector<KernelConfig>& hints,
                    const TimePlan& plan, Progress& progress) {
  const Space space = job.narrow_space ? job.narrow_space(evaluator.space()) : evaluator.space();
  SearchOptions options{job.budget, job.seed};
  for (const KernelConfig& config : required) options.first.push_back(point_of(config));
  for (const KernelConfig& hint : hints) {
    if (is_in_space(job.spec, space, hint)) options.first.push_back(point_of(hint));
  }
  options.on_progress = [&](const std::vector<PointTrial>& trials, std::size_t planned) {
    const auto fastest = std::ranges::min_element(trials, {}, &PointTrial::time_us);
    progress.advanced({evaluator.size(), trials.size(), planned, fastest->time_us(),
                       plan.seconds_left(trials.size(), planned)});
  };
  PointEvaluator point_evaluator(planner, evaluator, plan);
  try {
    (void)search(space, point_evaluator, options);
  } catch (const SearchTimeIsOver&) {
    return;
  }
}

}  // namespace autotune
