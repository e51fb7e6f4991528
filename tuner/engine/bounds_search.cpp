#include "engine/bounds_search.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/burst_length.hpp"
#include "core/occupancy.hpp"
#include "engine/launch_proofs.hpp"
#include "engine/other_cache.hpp"
#include "profile/profile.hpp"

namespace autotune {
namespace {

/// The trials that passed with the kernel's own bounds, fastest first.
std::vector<Trial> unbounded_trials(SizeEvaluator& evaluator) {
  std::vector<Trial> trials = evaluator.trials();
  std::erase_if(trials,
                [](const Trial& trial) { return !trial.timing || trial.launch.config.bounds.are_set(); });
  std::ranges::stable_sort(trials, {}, &Trial::time_us);
  return trials;
}

/// Screens those of the configs that are safe to launch, and returns their trials.
std::vector<Trial> screen_if_residency_kept(LaunchPlanner& planner, SizeEvaluator& evaluator,
                                            std::vector<KernelConfig> configs) {
  const Occupancy baseline = planner.plan(planner.spec.baseline, evaluator.size()).occupancy;
  std::erase_if(configs, [&](const KernelConfig& config) {
    const PlannedLaunch planned = planner.plan(config, evaluator.size());
    return planned.ok() && loses_needed_residency(planner.kernel(), planned.occupancy, baseline);
  });
  std::vector<Trial> trials;
  for (const std::size_t index : evaluator.screen(configs)) trials.push_back(evaluator.trials()[index]);
  return trials;
}

/// The configs to start from: the fastest, the baseline, and for a capture the fastest with the program's
/// threads.
std::vector<Trial> starting_points(const LaunchPlanner& planner, SizeEvaluator& evaluator) {
  const std::vector<Trial> trials = unbounded_trials(evaluator);
  std::vector<Trial> starts;
  const auto add_first = [&](auto is_wanted) {
    const auto found = std::ranges::find_if(trials, is_wanted);
    const auto is_same = [&](const Trial& other) { return other.launch.config == found->launch.config; };
    if (found != trials.end() && std::ranges::none_of(starts, is_same)) starts.push_back(*found);
  };
  add_first([](const Trial&) { return true; });
  add_first([&](const Trial& trial) {
    return planner.spec.is_captured && runs_same_threads(planner, trial.launch, evaluator.size());
  });
  add_first([&](const Trial& trial) { return trial.launch.config == planner.spec.baseline; });
  return starts;
}

/// Compiles the variants of a config, and returns those whose code is new.
std::vector<KernelConfig> distinct_variants(LaunchPlanner& planner, const KernelConfig& config,
                                            const std::vector<LaunchBounds>& all_bounds,
                                            BoundsSearch search) {
  KernelProvider& provider = planner.provider;
  const KernelInfo& own = provider.function(config).kernel;
  std::set seen{own.instructions_hash};
  std::vector<KernelConfig> variants;
  variants.reserve(all_bounds.size());
  for (const LaunchBounds& bounds : all_bounds) variants.push_back(with_bounds(config, bounds));
  for (std::size_t i = 0; i < all_bounds.size() && search == BoundsSearch::in_ptx && !own.uses_dynamic_shared;
       ++i) {
    if (provider.function(variants[i]).kernel.resources.local_bytes <= own.resources.local_bytes) continue;
    provider.prefetch(variants.emplace_back(
        with_bounds(config, {all_bounds[i].max_threads, all_bounds[i].min_blocks, true})));
  }
  std::erase_if(variants, [&](const KernelConfig& variant) {
    const Compiled& function = provider.function(variant);
    // One failure is kept, so that the report can show it.
    return !seen.insert(function.ok() ? function.kernel.instructions_hash : "failed").second;
  });
  return variants;
}

}  // namespace

std::vector<LaunchBounds> bounds_worth_trying(const Gpu& gpu, const KernelInfo& kernel, int max_threads,
                                              std::int64_t shared_bytes) {
  constexpr int fewest_registers = 24;
  constexpr int most_registers = 255;
  constexpr std::ptrdiff_t steps_each_way = 2;
  if (kernel.limits_registers || (kernel.bounds.are_set() && max_threads > kernel.bounds.max_threads))
    return {};
  const auto blocks_with = [&](int registers) {
    Resources resources = kernel.resources;
    resources.registers = registers;
    return occupancy_of(gpu, resources, {static_cast<unsigned>(max_threads)}, shared_bytes).blocks_per_sm;
  };
  std::vector<int> steps;  // It has each count of resident blocks that some count of registers gives, rising.
  for (int registers = most_registers; registers >= fewest_registers; --registers) {
    if (const int blocks = blocks_with(registers); blocks > (steps.empty() ? 0 : steps.back()))
      steps.push_back(blocks);
  }
  const std::ptrdiff_t own =
      std::ranges::lower_bound(steps, blocks_with(kernel.resources.registers)) - steps.begin();
  std::vector<LaunchBounds> bounds;
  for (std::ptrdiff_t i = 0; i < std::ssize(steps); ++i) {
    const int min_blocks = i == 0 && kernel.bounds.min_blocks == 0 ? 1 : steps[static_cast<std::size_t>(i)];
    const bool is_looser = min_blocks * max_threads < kernel.bounds.min_blocks * kernel.bounds.max_threads;
    if ((i == 0 || std::abs(i - own) <= steps_each_way) && !is_looser)
      bounds.push_back({max_threads, min_blocks});
  }
  return bounds;
}

bool loses_needed_residency(const KernelInfo& kernel, const Occupancy& own, const Occupancy& baseline) {
  return (kernel.may_wait || kernel.syncs_grid) && own.fraction < baseline.fraction;
}

BoundsVariants::BoundsVariants(LaunchPlanner& planner, SizeEvaluator& evaluator, BoundsSearch search)
    : planner_(planner), evaluator_(evaluator), search_(search) {
  if (search == BoundsSearch::none || planner.provider.function(planner.spec.baseline).ptx.empty()) return;
  for (const Trial& start : starting_points(planner, evaluator)) {
    const KernelConfig& config = start.launch.config;
    const auto max_threads =
        static_cast<int>(std::max(config.block.volume(), planner.spec.baseline.block.volume()));
    starts_.push_back({start, bounds_worth_trying(planner.gpu, planner.provider.function(config).kernel,
                                                  max_threads, start.launch.shared_bytes)});
    for (const LaunchBounds& bounds : starts_.back().bounds)
      planner.provider.prefetch(with_bounds(config, bounds));
  }
}

bool BoundsVariants::screen() {
  // The two variants that gain the most over their own start are then tried with other blocks.
  constexpr std::size_t refined = 2;
  std::vector<std::pair<double, KernelConfig>> gains;
  for (const auto& [start, bounds] : starts_) {
    const auto variants = distinct_variants(planner_, start.launch.config, bounds, search_);
    for (const Trial& trial : screen_if_residency_kept(planner_, evaluator_, variants)) {
      if (const double gain = start.time_us() / trial.time_us(); gain > 1.01)
        gains.emplace_back(gain, trial.launch.config);
    }
  }
  std::ranges::stable_sort(gains, std::greater{}, &std::pair<double, KernelConfig>::first);
  std::set<LaunchBounds> done;
  for (const auto& [gain, config] : gains) {
    if (done.size() < refined && done.insert(config.bounds).second)
      screen_with_bounds(planner_, evaluator_, config);
  }
  return !gains.empty();
}

std::optional<std::size_t> BoundsVariants::estimate(std::size_t best) {
  constexpr double least_gain = 1.02;
  // A config that the race has ruled out would not be served with other bounds either.
  std::erase_if(starts_, [&](const Start& start) {
    const Trial& raced = evaluator_.trials()[evaluator_.screen(start.trial.launch.config)];
    return raced.status != Status::ok || loses_with_other_cache(raced);
  });
  if (!screen()) return std::nullopt;
  std::vector<Trial>& trials = evaluator_.trials();
  const auto time_with_bounds = [](const Trial& trial) {
    return trial.launch.config.bounds.are_set() ? trial.time_us() : INFINITY;
  };
  const auto fastest =
      static_cast<std::size_t>(std::ranges::min_element(trials, {}, time_with_bounds) - trials.begin());
  // A race's longer bursts add less of the timer's cost to a short launch than screening does.
  constexpr int rounds = 5;
  if (trials[fastest].time_us() < very_long_launch_us)
    trials[fastest].take(evaluator_.sample({&fastest, 1}, rounds).front());
  return least_gain * trials[fastest].time_us() < trials[best].time_us() ? std::optional(fastest)
                                                                         : std::nullopt;
}

void screen_with_bounds(LaunchPlanner& planner, SizeEvaluator& evaluator, const KernelConfig& build) {
  constexpr std::size_t fastest = 6;
  const Spec& spec = planner.spec;
  std::vector<KernelConfig> configs;
  for (const Trial& trial : unbounded_trials(evaluator)) {
    const KernelConfig config = with_bounds(trial.launch.config, build.bounds);
    if (!same_function(spec.rule, config, build) ||
        std::cmp_greater(config.block.volume(), build.bounds.max_threads))
      continue;
    if (configs.size() < fastest || trial.launch.config == spec.baseline) configs.push_back(config);
  }
  (void)screen_if_residency_kept(planner, evaluator, configs);
}

}  // namespace autotune
