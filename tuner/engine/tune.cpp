#include "engine/tune.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

#include "engine/size_boundaries.hpp"
#include "engine/finalist_checker.hpp"
#include "engine/guessed_baseline.hpp"
#include "engine/config_space.hpp"
#include "engine/other_cache.hpp"
#include "cluster/shard_space.hpp"
#include "engine/size_evaluator.hpp"
#include "profile/lookup/tables.hpp"
#include "core/verdict.hpp"
#include "search/race.hpp"
#include "search/search.hpp"

namespace autotune {
namespace {

/// Whether a kind of launch site that launches `baseline` can also launch `trial`.
using Kinship = bool (*)(const LaunchRule& rule, const Trial& trial, const Trial& baseline);

std::int64_t default_shared_bytes(const Trial& trial) {
  return std::max<std::int64_t>(shared_bytes_without_opt_in - trial.resources.static_shared_bytes, 0);
}

bool in_any_build(const LaunchRule& /*rule*/, const Trial& /*trial*/, const Trial& /*baseline*/) {
  return true;
}

bool by_lambda_form(const LaunchRule& rule, const Trial& trial, const Trial& baseline) {
  return same_build(rule, trial.launch.setting, baseline.launch.setting);
}

bool by_c_interface(const LaunchRule& rule, const Trial& trial, const Trial& baseline) {
  return same_function(rule, trial.launch.setting, baseline.launch.setting);
}

bool by_plain_form(const LaunchRule& rule, const Trial& trial, const Trial& baseline) {
  return suits_plain_form(rule, trial.launch, baseline.launch, default_shared_bytes(trial));
}

/// The outcome of the races at one size.
struct Decision : Standings {
  std::map<std::size_t, std::vector<Values>> slow_sizes;  // by trial: where it lost, between the tuned sizes
  std::map<std::size_t, CheckResult> checks;              // by trial; every winner has one
  std::string unverifiable;                               // as in SizeReport
};

Outcome failure_elsewhere(const Values& size, const Trial& trial) {
  const bool names_a_size = trial.reason.starts_with("at ");
  return {trial.status,
          names_a_size ? trial.reason : fmt::format("at {}, {}", to_string(size), trial.reason),
          {}};
}

class Tuning {
 public:
  Tuning(Lab& lab, const Session& session, const Journal& journal, Entry entry, const TuningOptions& options,
         const TuningObserver& observer)
      : lab_(lab),
        spec_(lab.spec),
        session_(session),
        options_(options),
        observer_(observer),
        entry_(std::move(entry)),
        hints_(options.hints),
        borders_(lab, journal, options.sizes, options.cache, options.seed),
        checker_(lab, session.free_bytes) {
    entry_.block_freedom = lab.kernel().blocks.freedom;
    for (const Values& size : options_.sizes) {
      sweeps_.emplace_back(lab_, journal, size, options_.cache, options_.seed).check(session_.free_bytes);
    }
  }

  Entry run() {
    for (Sweep& sweep : sweeps_) {
      const SizeReport report = tune_size(sweep);
      heed_failures();
      observer_.save(entry_);
      observer_.finished(report);
    }
    const auto is_usual = [&](const Setting& best) { return same_build(spec_.rule, best, spec_.baseline); };
    if (std::ranges::all_of(best_, is_usual)) return entry_;
    if (const Setting build = choose_build(); !is_usual(build)) tune_build(build);
    heed_failures();
    observer_.save(entry_);
    return entry_;
  }

 private:
  /// The block of cudaOccupancyMaxPotentialBlockSize, a warp wide if it has several dimensions.
  std::optional<Setting> suggestion(const Sweep& sweep) const {
    if (spec_.rule.block_is_compiled) return std::nullopt;
    const auto threads = static_cast<unsigned>(lab_.bench->suggested_block(sweep.workload().baseline));
    Setting setting = spec_.baseline;
    setting.block = spec_.block_rank == 1 ? Dims{threads} : Dims{warp_size, threads / warp_size};
    Space space = sweep.space();
    const Point point = point_of(setting);
    // Only the block has to be one that the spec allows. The rest is the baseline's.
    for (std::size_t knob = 0; knob < point.size(); ++knob) {
      if (knob >= 3 || spec_.block.at(knob).empty()) space.knobs[knob].values = {point[knob]};
    }
    return setting.block.volume() > 0 && space.contains(point) ? std::optional(setting) : std::nullopt;
  }

  void explore(Sweep& sweep, const std::optional<Setting>& suggested) const {
    const Space space = share_of(sweep.space(), spec_, options_.part);
    SearchOptions search_options{options_.budget, options_.seed, {point_of(spec_.baseline)}};
    if (suggested) search_options.first.push_back(point_of(*suggested));
    for (const Setting& hint : hints_) {
      const bool fits =
          names_of(hint.params) == names_of(spec_.baseline.params) && space.contains(point_of(hint));
      if (fits && std::ranges::count(search_options.first, point_of(hint)) == 0)
        search_options.first.push_back(point_of(hint));
    }
    search_options.on_progress = [&](const std::vector<Trial>& trials, std::size_t planned) {
      observer_.progress(sweep.size(), trials, planned);
    };
    (void)search(space, sweep, search_options);
  }

  /// For a final: the finalists of the heats at this size, and their winners at every size.
  [[nodiscard]] std::vector<Point> qualifiers(const Sweep& sweep) const {
    std::set<Point> points;
    for (const Findings& heat : options_.heats) {
      for (const SizeResult& result : heat.entry.sizes) {
        for (const Winner& winner : result.winners) {
          if (sweep.space().contains(point_of(winner.setting))) points.insert(point_of(winner.setting));
        }
      }
      if (const SizeReport* report = heat.report_at(sweep.size())) {
        for (const std::size_t i : report->finalists)
          points.insert(point_of(report->trials[i].launch.setting));
      }
    }
    for (const Findings& heat : options_.heats) {
      if (const SizeReport* report = heat.report_at(sweep.size()))
        std::erase_if(points,
                      [&](const Point& point) { return failure_in(*report, setting_of(spec_, point)); });
    }
    return {points.begin(), points.end()};
  }

  SizeReport tune_size(Sweep& sweep) {
    sweep.start();
    SizeReport report{sweep.size()};
    report.baseline = sweep.index_of(spec_.baseline);
    const Trial baseline = sweep.trials()[report.baseline];
    if (baseline.status != Status::ok) sweep.refuse({baseline.status, baseline.reason});
    entry_.baseline = {spec_.baseline, baseline.occupancy.blocks_per_sm};
    if (spec_.baseline_is_guess && entry_.sizes.empty()) confirm_guessed_baseline(lab_, sweep, checker_);

    const std::optional<Setting> suggested = suggestion(sweep);
    const auto had_size = [&](const Findings& heat) { return heat.report_at(sweep.size()) != nullptr; };
    if (std::ranges::any_of(options_.heats, had_size)) {
      (void)sweep.screen(qualifiers(sweep));
    } else {
      explore(sweep, suggested);
    }

    report.copy_gb_per_s = lab_.bench->copy_bandwidth();
    Race race{report.baseline};
    const auto visited =
        std::ranges::find(sweep.trials(), suggested, [](const Trial& trial) { return trial.launch.setting; });
    if (visited != sweep.trials().end())
      report.suggested = race.guests.emplace_back(visited - sweep.trials().begin());
    const Decision standings =
        decide(sweep, race, {in_any_build, by_lambda_form, by_c_interface, by_plain_form});

    report.trials = sweep.trials();
    report.best = standings.winners.front().value_or(report.baseline);
    if (standings.winners.back() != standings.winners.front()) report.plain = standings.winners.back();
    report.finalists = standings.finalists;
    report.resumed = sweep.resumed();
    report.bytes_moved = bytes_moved(sweep.workload());
    report.block_freedom = entry_.block_freedom;
    report.block_freedom_reason = lab_.kernel().blocks.reason;
    report.unverifiable = standings.unverifiable;
    report.drift = sweep.drift();
    report.other_cache = to_string(opposite(options_.cache));
    for (const Findings& heat : options_.heats) {
      if (const SizeReport* earlier = heat.report_at(sweep.size())) add_trials(report, *earlier);
    }

    entry_.sizes.push_back({sweep.size(), session_.gpu.driver, std::string(to_string(session_.timer)),
                            std::string(to_string(options_.cache)), options_.seed,
                            report.trials[report.baseline].timing.value()});
    report.exact_only = crown(sweep, standings, entry_.sizes.back());
    best_.push_back(report.trials[report.best].launch.setting);
    for (const Winner& winner : entry_.sizes.back().winners) hints_.insert(hints_.begin(), winner.setting);
    return report;
  }

  /// Picks one winner for each kind of launch site. Each has passed with the code that the user's build
  /// makes, with the cache in either state, and at all its probes. The bench loses its workload.
  Decision decide(Sweep& sweep, Race race, std::initializer_list<Kinship> kinships) {
    std::vector<Trial>& trials = sweep.trials();
    const auto enter_all = [&] {
      for (Trial& trial : trials) trial.other_cache_speedup = 0;
      race.classes.clear();
      for (const Kinship is_kin : kinships) {
        std::vector<std::size_t>& members = race.classes.emplace_back();
        for (std::size_t i = 0; i < trials.size(); ++i) {
          if (i != race.baseline && is_kin(spec_.rule, trials[i], trials[race.baseline]))
            members.push_back(i);
        }
      }
    };
    std::map<std::size_t, CheckResult> checks;
    std::string unverifiable;
    for (enter_all();;) {
      Race weeded = race;
      auto slow_sizes = borders_.weed(sweep, weeded);
      for (std::size_t i = 0; i < trials.size(); ++i) {
        if (i == race.baseline || trials[i].status != Status::ok) continue;
        if (const auto failure = known_failure(trials[i].launch.setting)) trials[i].take(*failure);
      }
      Decision decision{run_race(sweep, trials, weeded), std::move(slow_sizes)};
      const Trial& baseline = trials[race.baseline];
      if (baseline.status != Status::ok) {
        if (baseline.launch.setting == spec_.baseline) sweep.refuse({baseline.status, baseline.reason});
        return {};
      }
      std::vector<Setting> winners;
      for (const auto& index : decision.winners) {
        if (index) winners.push_back(trials[*index].launch.setting);
      }
      if (!lab_.program.confirm(winners)) {
        sweep.start();
        enter_all();
        checks.clear();
      } else if (winners_hold_with_other_cache(sweep, decision, race)) {
        if (winners_pass_probes(sweep, decision, race, checks, unverifiable)) {
          decision.checks = std::move(checks);
          decision.unverifiable = std::move(unverifiable);
          return decision;
        }
        sweep.start();
      }
    }
  }

  /// Probes the winners. If one fails, the next fastest are probed too, since a config that skips work has
  /// quick neighbours that skip it as well. The race then holds neither those nor any that no probe can
  /// judge.
  bool winners_pass_probes(Sweep& sweep, const Standings& standings, Race& race,
                           std::map<std::size_t, CheckResult>& checks, std::string& unverifiable) {
    std::vector<Trial>& trials = sweep.trials();
    const double baseline_us = trials[race.baseline].time_us();
    const auto all_pass = [&](const std::set<std::size_t>& indices) {
      std::vector<std::size_t> unchecked;
      std::vector<Trial> batch;
      for (const std::size_t i : indices) {
        if (!checks.contains(i)) batch.push_back(trials[unchecked.emplace_back(i)]);
      }
      const std::vector<CheckResult> results =
          batch.empty() ? std::vector<CheckResult>() : checker_.check(sweep, batch, baseline_us);
      bool passed = true;
      for (std::size_t k = 0; k < results.size(); ++k) {
        const CheckResult& result = checks[unchecked[k]] = results[k];
        if (result.outcome.status != Status::ok) trials[unchecked[k]].take(result.outcome);
        if (result.outcome.status == Status::ok && !result.unverifiable.empty())
          unverifiable = result.unverifiable;
        passed = passed && result.outcome.status == Status::ok && result.unverifiable.empty();
      }
      return passed;
    };
    std::set<std::size_t> winners;
    for (const auto& winner : standings.winners) {
      if (winner) winners.insert(*winner);
    }
    if (all_pass(winners)) return true;

    constexpr std::size_t runners_up = 12;
    std::set<std::size_t> next;
    for (std::vector<std::size_t>& members : race.classes) {
      std::erase_if(members, [&](std::size_t i) {
        return trials[i].time_us() >= baseline_us ||
               (!unverifiable.empty() && !is_reblocking(lab_, trials[i].launch.setting));
      });
      std::ranges::stable_sort(members, {}, [&](std::size_t i) { return trials[i].time_us(); });
      next.insert(members.begin(),
                  members.begin() + static_cast<std::ptrdiff_t>(std::min(members.size(), runners_up)));
    }
    (void)all_pass(next);
    for (std::vector<std::size_t>& members : race.classes)
      std::erase_if(members,
                    [&](std::size_t i) { return checks.contains(i) && !checks[i].unverifiable.empty(); });
    return false;
  }

  /// Adds the winners to `result`. Returns why the first serves no other size, if it does not.
  std::string crown(Sweep& sweep, const Decision& decision, SizeResult& result) const {
    const std::int64_t allowance =
        std::min(shared_allowance(spec_, lab_.geometry, sweep.size(), lab_.kernel()),
                 lab_.gpu.max_shared_bytes_per_block());
    std::vector<std::size_t> crowned;
    for (const auto& index : decision.winners) {
      if (!index || std::ranges::count(crowned, *index) > 0) continue;
      crowned.push_back(*index);
      const Trial& trial = sweep.trials()[*index];
      const CheckResult& check = decision.checks.at(*index);
      const auto slow = decision.slow_sizes.find(*index);
      std::erase_if(result.winners,
                    [&](const Winner& other) { return other.setting == trial.launch.setting; });
      result.winners.push_back({trial.launch.setting, trial.occupancy.blocks_per_sm,
                                std::max<std::int64_t>(allowance - trial.resources.static_shared_bytes, 0),
                                trial.timing.value(), check.exact_only.empty(), default_shared_bytes(trial),
                                trial.other_cache_speedup,
                                slow == decision.slow_sizes.end() ? std::vector<Values>() : slow->second,
                                check.max_steps, check.max_size});
      if (!check.exact_only.empty()) continue;
      for (const Values& size : result.winners.back().slow_sizes) {
        observer_.warn(fmt::format(
            "{} wins at {} ({}) and loses at {}, where a lookup gives the baseline; tune a size near there "
            "too",
            spec_.name, to_string(sweep.size()), to_string(trial.launch.setting), to_string(size)));
      }
    }
    std::ranges::stable_sort(result.winners, {}, [](const Winner& winner) { return winner.timing.time_us; });
    return crowned.empty() ? "" : decision.checks.at(crowned.front()).exact_only;
  }

  /// How `setting` failed at a tuned size, at a border or in a heat, if it did.
  [[nodiscard]] std::optional<Outcome> known_failure(const Setting& setting) const {
    for (const std::deque<Sweep>* sweeps : {&sweeps_, &borders_.sweeps()}) {
      for (const Sweep& sweep : *sweeps) {
        if (const Trial* trial = sweep.failure_of(setting)) return failure_elsewhere(sweep.size(), *trial);
      }
    }
    for (const Findings& heat : options_.heats) {
      for (const SizeReport& report : heat.reports) {
        if (const Trial* trial = failure_in(report, setting)) return failure_elsewhere(report.size, *trial);
      }
    }
    return std::nullopt;
  }

  /// A winner may fail after it is crowned, in a later race or at a later size. It then serves nowhere.
  void heed_failures() {
    entry_.failed.clear();
    for (const Setting& earlier : options_.earlier_winners) {
      if (known_failure(earlier)) entry_.failed.push_back(earlier);
    }
    for (SizeResult& result : entry_.sizes) {
      std::erase_if(result.winners, [&](const Winner& winner) {
        const std::optional<Outcome> failure = known_failure(winner.setting);
        if (!failure) return false;
        // It may be in the profile by now.
        withdrawn_.push_back(winner.setting);
        observer_.warn(fmt::format("the winner at {} ({}) is withdrawn, because it is {} {}",
                                   to_string(result.size), to_string(winner.setting),
                                   to_string(failure->status), failure->reason));
        return true;
      });
    }
    entry_.failed.insert(entry_.failed.end(), withdrawn_.begin(), withdrawn_.end());
  }

  /// A program has one value of each macro and one register limit. Of the builds that won at some size, this
  /// is the one with the least geometric mean time over all sizes, or else the baseline's.
  Setting choose_build() {
    std::vector<Setting> builds{spec_.baseline};
    builds.insert(builds.end(), best_.begin(), best_.end());
    std::vector<double> log_time(builds.size());
    for (Sweep& sweep : sweeps_) {
      sweep.start();
      for (std::size_t b = 0; b < builds.size(); ++b) {
        if (lab_.geometry.violated(builds[b], sweep.size()).empty()) (void)sweep.index_of(builds[b]);
        double least = INFINITY;
        for (const Trial& trial : sweep.trials()) {
          if (same_build(spec_.rule, trial.launch.setting, builds[b]))
            least = std::min(least, trial.time_us());
        }
        log_time[b] += std::log(least);
      }
    }
    return builds[static_cast<std::size_t>(std::ranges::min_element(log_time) - log_time.begin())];
  }

  /// What takes the baseline's place in a build: it launches the same template, and passes at every size.
  std::optional<Fallback> fallback_in(const Setting& build) {
    Setting like_baseline = spec_.baseline;
    like_baseline.max_registers = build.max_registers;
    for (std::size_t i = spec_.rule.params.size(); i < build.params.size(); ++i)
      like_baseline.params[i] = build.params[i];
    Setting with_own_block = like_baseline;  // for a macro that the block is tied to
    with_own_block.block = build.block;

    for (const Setting& setting : {like_baseline, with_own_block}) {
      if (!same_function(spec_.rule, setting, like_baseline)) continue;
      (void)lab_.program.confirm({&setting, 1});  // Each sweep takes up the right code when it starts.
      const auto passes = [&](Sweep& sweep) {
        if (!lab_.geometry.violated(setting, sweep.size()).empty()) return false;
        sweep.start();
        const std::size_t index = sweep.index_of(setting);
        return sweep.trials()[index].status == Status::ok;
      };
      if (!std::ranges::all_of(sweeps_, passes)) continue;
      const Trial trial = lab_.candidate(setting, sweeps_.front().size()).trial;
      const auto passes_probes = [&](Sweep* sweep) {
        const CheckResult check =
            checker_.check(*sweep, {trial}, sweep->trials()[sweep->index_of(spec_.baseline)].time_us())
                .front();
        return check.outcome.status == Status::ok && check.unverifiable.empty() && check.exact_only.empty();
      };
      if (std::ranges::all_of(std::set{&sweeps_.front(), &sweeps_.back()}, passes_probes))
        return Fallback{setting, trial.occupancy.blocks_per_sm};
    }
    return std::nullopt;
  }

  void tune_build(const Setting& build) {
    std::optional<Fallback> fallback = fallback_in(build);
    for (std::size_t i = 0; i < sweeps_.size() && fallback; ++i) {
      Sweep& sweep = sweeps_[i];
      sweep.start();
      const std::size_t reference = sweep.index_of(fallback->setting);
      const Decision standings = decide(sweep, {reference}, {by_lambda_form, by_plain_form});
      if (sweep.trials()[reference].status != Status::ok) fallback.reset();
      (void)crown(sweep, standings, entry_.sizes[i]);
    }
    entry_.tuned_build = fallback;
    if (fallback) return;
    observer_.warn(fmt::format(
        "the fastest build ({}) has no launch that passes at every size, so programs keep the baseline's",
        to_string(build)));
  }

  Lab& lab_;
  const Spec& spec_;
  const Session& session_;
  const TuningOptions& options_;
  const TuningObserver& observer_;
  Entry entry_;
  std::vector<Setting> hints_;
  Borders borders_;
  FinalistChecker checker_;
  std::vector<Setting> withdrawn_;
  std::deque<Sweep> sweeps_;
  std::vector<Setting> best_;  // by size
};

}  // namespace

Entry tune_kernel(Lab& lab, const Session& session, const Journal& journal, Entry entry,
                  const TuningOptions& options, const TuningObserver& observer) {
  return Tuning(lab, session, journal, std::move(entry), options, observer).run();
}

}  // namespace autotune
