#include "search/race.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/burst_length.hpp"

namespace autotune {
namespace {

using Indices = std::vector<std::size_t>;
using Samples = std::map<std::size_t, std::vector<double>>;

/// Each finalist has this chance of a lucky sign test. With the margins in `beats`, it keeps the chance that
/// any of them wins by luck under 1%.
constexpr double significance = 0.005;
constexpr double screening_error = 0.10;

struct Stage {
  std::size_t places;  // for the first class; each other gets half
  int fewest_rounds;
  int most_rounds;
};
constexpr Stage usual_qualifying{24, 2, 3};
/// Screening ranks short launches less well, and they are cheap to race.
constexpr Stage short_launch_qualifying{64, 2, 3};
constexpr Stage final_stage{6, 8, 15};  // Eight wins of eight are the fewest that can be significant.
constexpr Stage brief_final{3, 3, 3};

/// The chance of at least `wins` heads in `rounds` tosses.
double sign_test(std::size_t wins, std::size_t rounds) {
  double term = std::exp2(-static_cast<double>(rounds));
  double tail = 0;
  for (std::size_t losses = 0; losses + wins <= rounds; ++losses) {
    tail += term;
    term *= static_cast<double>(rounds - losses) / static_cast<double>(losses + 1);
  }
  return tail;
}

void sort_by_time(Indices& indices, const std::vector<Trial>& trials) {
  std::erase_if(indices, [&](std::size_t i) { return !trials[i].timing; });
  std::ranges::stable_sort(indices, {}, [&](std::size_t i) { return trials[i].time_us(); });
}

/// Narrows each class to those with a chance, and returns them all with `others`.
Indices qualify(std::vector<Indices>& classes, const std::vector<Trial>& trials, const Stage& stage,
                Indices others) {
  for (Indices& members : classes) {
    sort_by_time(members, trials);
    members.resize(std::min(members.size(), &members == classes.data() ? stage.places : stage.places / 2));
    if (members.empty()) continue;
    const double cut = trials[members.front()].time_us() * (1 + screening_error);
    std::erase_if(members, [&](std::size_t i) { return trials[i].time_us() > cut; });
    others.insert(others.end(), members.begin(), members.end());
  }
  std::ranges::sort(others);
  others.erase(std::ranges::unique(others).begin(), others.end());
  sort_by_time(others, trials);
  return others;
}

Samples run_stage(const Sampler& sample, std::vector<Trial>& trials, const Indices& field,
                  const Stage& stage) {
  constexpr double stage_us = 300'000;
  double round_us = 1;
  for (const std::size_t i : field) round_us += trials[i].time_us();
  const auto rounds =
      static_cast<int>(std::clamp<double>(stage_us / round_us, stage.fewest_rounds, stage.most_rounds));
  std::vector<Outcome> outcomes = sample(field, rounds);

  Samples samples;
  for (std::size_t k = 0; k < field.size(); ++k) {
    trials[field[k]].take(outcomes.at(k));
    if (outcomes[k].status == Status::ok) samples[field[k]] = std::move(outcomes[k].samples_us);
  }
  return samples;
}

RaceResult race_once(const Sampler& sample, std::vector<Trial>& trials, const Race& race) {
  std::vector<Indices> classes = race.classes;
  const Stage& qualifying =
      trials[race.baseline].time_us() < short_launch_us ? short_launch_qualifying : usual_qualifying;
  const Indices field = qualify(classes, trials, qualifying, {});
  if (!race.is_brief && !race.skips_qualifying && field.size() > final_stage.places)
    run_stage(sample, trials, field, qualifying);
  const Stage& final = race.is_brief ? brief_final : final_stage;
  Indices invited = race.is_brief ? Indices() : race.timed_for_comparison;
  invited.push_back(race.baseline);
  RaceResult race_result{{}, qualify(classes, trials, final, invited)};
  Samples samples = run_stage(sample, trials, race_result.finalists, final);
  sort_by_time(race_result.finalists, trials);

  for (const Indices& members : race.classes) {
    const auto winner = std::ranges::find_if(race_result.finalists, [&](std::size_t i) {
      return std::ranges::find(members, i) != members.end() && beats(samples[i], samples[race.baseline]);
    });
    race_result.winners.push_back(winner == race_result.finalists.end() ? std::nullopt
                                                                        : std::optional(*winner));
  }
  return race_result;
}

}  // namespace

bool beats(std::span<const double> challenger_us, std::span<const double> baseline_us) {
  const std::size_t rounds = std::min(challenger_us.size(), baseline_us.size());
  if (std::cmp_less(rounds, brief_final.fewest_rounds)) return false;
  if (std::cmp_less(rounds, final_stage.fewest_rounds)) {
    const auto [challenger_best, challenger_worst] = std::ranges::minmax(challenger_us);
    const auto [baseline_best, baseline_worst] = std::ranges::minmax(baseline_us);
    return baseline_best - challenger_worst >
           std::max({least_gain_us(baseline_best), 2 * (challenger_worst - challenger_best),
                     2 * (baseline_worst - baseline_best)});
  }
  std::size_t wins = 0;
  for (std::size_t i = 0; i < rounds; ++i) wins += challenger_us[i] < baseline_us[i] ? 1 : 0;
  const Timing challenger = summarize({challenger_us.begin(), challenger_us.end()});
  const Timing baseline = summarize({baseline_us.begin(), baseline_us.end()});
  const double noise_us = (challenger.noise + baseline.noise) * baseline.time_us;
  return baseline.time_us - challenger.time_us > std::max(least_gain_us(baseline.time_us), noise_us) &&
         sign_test(wins, rounds) < significance;
}

RaceResult run_race(const Sampler& sample, std::vector<Trial>& trials, Race race) {
  // A config that fails in the race may have been fast by being wrong, and have displaced correct ones. So
  // the race is repeated without it.
  constexpr int most_races = 4;
  const auto sound = [&] { return std::ranges::count(trials, Status::ok, &Trial::status); };
  for (int races = 1;; ++races) {
    const auto before = sound();
    RaceResult race_result = race_once(sample, trials, race);
    if (sound() == before || races == most_races || trials[race.baseline].status != Status::ok)
      return race_result;
    race.skips_qualifying = false;
  }
}

}  // namespace autotune
