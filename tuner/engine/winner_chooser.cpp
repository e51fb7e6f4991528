#include "engine/winner_chooser.hpp"

#include <algorithm>
#include <set>

#include "engine/launch_proofs.hpp"
#include "engine/other_cache.hpp"

namespace autotune {

bool WinnerChooser::is_estimate(const Trial& trial) const {
  return bounds_ == BoundsSearch::estimate && trial.launch.config.bounds.are_set();
}

Decision WinnerChooser::decide(SizeEvaluator& evaluator, Race race,
                               std::initializer_list<LaunchSiteFilter> site_filters) {
  std::vector<Trial>& trials = evaluator.trials();
  const auto enter_all = [&] {
    for (Trial& trial : trials) trial.other_cache_speedup = 0;
    race.classes.clear();
    for (const LaunchSiteFilter& suits_site : site_filters) {
      std::vector<std::size_t>& members = race.classes.emplace_back();
      for (std::size_t i = 0; i < trials.size(); ++i) {
        if (i != race.baseline && !is_estimate(trials[i]) &&
            suits_site(planner_.spec.rule, trials[i], trials[race.baseline]))
          members.push_back(i);
      }
    }
  };
  std::map<std::size_t, CheckResult> checks;
  std::string unverifiable;
  for (enter_all();;) {
    Race contenders = race;
    race.skips_qualifying = false;
    auto slow_sizes = boundaries_.drop_configs_slow_between_sizes(evaluator, contenders);
    for (std::size_t i = 0; i < trials.size(); ++i) {
      if (i == race.baseline || trials[i].status != Status::ok) continue;
      if (const auto failure = known_failure_(trials[i].launch.config)) trials[i].take(*failure);
    }
    const auto sample = [&](std::span<const std::size_t> indices, int rounds) {
      return evaluator.sample(indices, rounds);
    };
    Decision decision{run_race(sample, trials, contenders), std::move(slow_sizes)};
    const Trial& baseline = trials[race.baseline];
    if (baseline.status != Status::ok) {
      if (baseline.launch.config == planner_.spec.baseline)
        evaluator.refuse({baseline.status, baseline.reason});
      return {};
    }
    // The other cache state often changes the winners, so it comes before their compiles, which may be slow.
    if (!winners_hold_with_other_cache(evaluator, decision, race)) continue;
    std::vector<KernelConfig> winners;
    for (const auto& index : decision.winners) {
      if (index) winners.push_back(trials[*index].launch.config);
    }
    if (!planner_.provider.confirm(winners)) {
      evaluator.screen_replaced_functions();
      enter_all();
      checks.clear();
    } else if (winners_pass_probes(evaluator, decision, race, checks, unverifiable)) {
      decision.checks = std::move(checks);
      decision.unverifiable = std::move(unverifiable);
      return decision;
    }
  }
}

bool WinnerChooser::winners_pass_probes(SizeEvaluator& evaluator, const RaceResult& race_result, Race& race,
                                        std::map<std::size_t, CheckResult>& checks,
                                        std::string& unverifiable) {
  std::vector<Trial>& trials = evaluator.trials();
  const double baseline_us = trials[race.baseline].time_us();
  bool needs_proof = false;
  const auto all_pass = [&](const std::set<std::size_t>& indices) {
    std::vector<std::size_t> unchecked;
    std::vector<Trial> batch;
    for (const std::size_t i : indices) {
      if (!checks.contains(i)) batch.push_back(trials[unchecked.emplace_back(i)]);
    }
    const std::vector<CheckResult> results =
        batch.empty() ? std::vector<CheckResult>() : checker_.check(evaluator, batch, baseline_us);
    bool passed = true;
    for (std::size_t k = 0; k < results.size(); ++k) {
      const CheckResult& result = checks[unchecked[k]] = results[k];
      if (result.outcome.status != Status::ok) trials[unchecked[k]].take(result.outcome);
      passed = passed && result.can_win();
      if (result.outcome.status != Status::ok || result.can_win()) continue;
      needs_proof = needs_proof || !result.unverifiable.empty();
      unverifiable = result.unverifiable.empty() ? result.unservable : result.unverifiable;
    }
    return passed;
  };
  std::set<std::size_t> winners;
  for (const auto& winner : race_result.winners) {
    if (winner) winners.insert(*winner);
  }
  if (all_pass(winners)) return true;

  constexpr std::size_t runners_up = 12;
  std::set<std::size_t> next;
  for (std::vector<std::size_t>& members : race.classes) {
    std::erase_if(members, [&](std::size_t i) {
      return trials[i].time_us() >= baseline_us ||
             (needs_proof && !is_proved_block_change(planner_, trials[i].launch.config));
    });
    std::ranges::stable_sort(members, {}, [&](std::size_t i) { return trials[i].time_us(); });
    next.insert(members.begin(),
                members.begin() + static_cast<std::ptrdiff_t>(std::min(members.size(), runners_up)));
  }
  (void)all_pass(next);
  for (std::vector<std::size_t>& members : race.classes)
    std::erase_if(members, [&](std::size_t i) { return checks.contains(i) && !checks[i].can_win(); });
  return false;
}

}  // namespace autotune
