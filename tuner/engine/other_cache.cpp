#include "engine/other_cache.hpp"

#include <algorithm>
#include <ranges>

#include "core/burst_length.hpp"

namespace autotune {
namespace {

constexpr double time_for_other_cache_us = 50'000;

double total_time_us(const std::vector<Trial>& trials, const std::vector<std::size_t>& indices) {
  double sum = 0;
  for (const std::size_t i : indices) sum += trials[i].time_us();
  return sum;
}

/// Leaves out the trials that have their speed-up already.
void time_with_other_cache(SizeEvaluator& evaluator, std::size_t baseline, std::vector<std::size_t> field) {
  std::vector<Trial>& trials = evaluator.trials();
  std::ranges::sort(field);
  field.erase(std::ranges::unique(field).begin(), field.end());
  std::erase_if(field, [&](std::size_t i) { return i == baseline || trials[i].other_cache_speedup > 0; });
  if (field.empty()) return;
  field.insert(field.begin(), baseline);

  const double fewest_rounds = trials[baseline].time_us() > very_long_launch_us ? 1 : 3;
  const auto rounds = static_cast<int>(
      std::clamp(time_for_other_cache_us / total_time_us(trials, field), fewest_rounds, 21.0));
  const std::vector<Outcome> outcomes = evaluator.sample_with_other_cache(field, rounds);
  if (outcomes.front().status != Status::ok) {
    trials[baseline].take(outcomes.front());
    return;
  }
  const double baseline_us = summarize(outcomes.front().samples_us).time_us;
  for (std::size_t k = 0; k < field.size(); ++k) {
    Trial& trial = trials[field[k]];
    if (outcomes[k].status != Status::ok) trial.take(outcomes[k]);
    if (outcomes[k].status == Status::ok)
      trial.other_cache_speedup = baseline_us / summarize(outcomes[k].samples_us).time_us;
  }
}

}  // namespace

bool loses_with_other_cache(const Trial& trial) {
  return trial.other_cache_speedup > 0 && trial.other_cache_speedup < least_other_cache_speedup;
}

bool winners_hold_with_other_cache(SizeEvaluator& evaluator, const RaceResult& race_result, Race& race) {
  const std::vector<Trial>& trials = evaluator.trials();
  const auto is_untimed = [&](std::size_t i) { return trials[i].other_cache_speedup == 0; };
  const auto holds = [&](std::size_t i) {
    return trials[i].other_cache_speedup >= least_other_cache_speedup;
  };
  std::vector<std::size_t> winners;
  for (const auto& winner : race_result.winners) {
    if (winner) winners.push_back(*winner);
  }
  if (winners.empty()) return true;
  // The other finalists are timed only to be shown, and only where that is cheap.
  const bool is_cheap = total_time_us(trials, race_result.finalists) < time_for_other_cache_us / 10;
  time_with_other_cache(evaluator, race.baseline, is_cheap ? race_result.finalists : winners);
  if (trials[race.baseline].status != Status::ok) return false;
  if (std::ranges::all_of(winners, holds)) return true;

  constexpr std::size_t runners_up = 6;
  constexpr std::size_t most_in_a_class = 48;
  race.skips_qualifying = true;
  for (std::vector<std::size_t>& members : race.classes) {
    std::erase_if(members,
                  [&](std::size_t i) { return trials[i].time_us() >= trials[race.baseline].time_us(); });
    std::ranges::stable_sort(members, {}, [&](std::size_t i) { return trials[i].time_us(); });
    if (trials[race.baseline].status != Status::ok) {
      std::erase_if(members, is_untimed);
    } else if (!members.empty() && std::ranges::none_of(members | std::views::take(runners_up), holds)) {
      // None of the class's fastest can take over, so the rest are timed too.
      members.resize(std::min(members.size(), most_in_a_class));
      time_with_other_cache(evaluator, race.baseline, members);
      std::erase_if(members, is_untimed);
      race.skips_qualifying = false;
    }
    std::erase_if(members, [&](std::size_t i) { return loses_with_other_cache(trials[i]); });
  }
  return false;
}

}  // namespace autotune
