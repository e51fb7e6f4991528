#include "engine/tune.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

#include "cluster/shard_space.hpp"
#include "core/verdict.hpp"
#include "engine/config_space.hpp"
#include "engine/finalist_checker.hpp"
#include "engine/guessed_baseline.hpp"
#include "engine/other_cache.hpp"
#include "engine/size_boundaries.hpp"
#include "engine/size_evaluator.hpp"
#include "profile/lookup/tables.hpp"
#include "search/race.hpp"
#include "search/search.hpp"

namespace autotune {
namespace {

/// Whether a kind of launch site that launches `baseline` can also launch `trial`.
using LaunchSiteFilter = bool (*)(const LaunchRule& rule, const Trial& trial, const Trial& baseline);

std::int64_t default_shared_bytes(const Trial& trial) {
  return std::max<std::int64_t>(shared_bytes_without_opt_in - trial.resources.static_shared_bytes, 0);
}

bool in_any_build(const LaunchRule& /*rule*/, const Trial& /*trial*/, const Trial& /*baseline*/) {
  return true;
}

bool by_lambda_form(const LaunchRule& rule, const Trial& trial, const Trial& baseline) {
  return same_build(rule, trial.launch.config, baseline.launch.config);
}

bool by_c_interface(const LaunchRule& rule, const Trial& trial, const Trial& baseline) {
  return same_function(rule, trial.launch.config, baseline.launch.config);
}

bool by_plain_form(const LaunchRule& rule, const Trial& trial, const Trial& baseline) {
  return suits_plain_form(rule, trial.launch, baseline.launch, default_shared_bytes(trial));
}

/// The outcome of the races at one size.
struct Decision : RaceResult {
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
  Tuning(LaunchPlanner& planner, const GpuSession& session, const Journal& journal, KernelProfile entry,
         const TuningOptions& options, const TuningObserver& observer)
      : planner_(planner),
        spec_(planner.spec),
        session_(session),
        options_(options),
        observer_(observer),
        entry_(std::move(entry)),
        hints_(options.hints),
        boundaries_(planner, journal, options.sizes, options.cache, options.seed),
        checker_(planner, session.free_bytes) {
    entry_.block_freedom = planner.kernel().blocks.freedom;
    for (const Values& size : options_.sizes) {
      evaluators_.emplace_back(planner_, journal, size, options_.cache, options_.seed)
          .check(session_.free_bytes);
    }
  }

  KernelProfile run() {
    for (SizeEvaluator& evaluator : evaluators_) {
      const SizeReport report = tune_size(evaluator);
      withdraw_failed_winners();
      observer_.save(entry_);
      observer_.finished(report);
    }
    const auto is_usual = [&](const KernelConfig& best) {
      return same_build(spec_.rule, best, spec_.baseline);
    };
    if (std::ranges::all_of(best_, is_usual)) return entry_;
    if (const KernelConfig build = choose_build(); !is_usual(build)) tune_build(build);
    withdraw_failed_winners();
    observer_.save(entry_);
    return entry_;
  }

 private:
  /// The block of cudaOccupancyMaxPotentialBlockSize, a warp wide if it has several dimensions.
  std::optional<KernelConfig> suggestion(const SizeEvaluator& evaluator) const {
    if (spec_.rule.block_is_compiled) return std::nullopt;
    const auto threads =
        static_cast<unsigned>(planner_.backend->suggested_block(evaluator.workload().baseline));
    KernelConfig config = spec_.baseline;
    config.block = spec_.block_rank == 1 ? Dims{threads} : Dims{warp_size, threads / warp_size};
    Space space = evaluator.space();
    const Point point = point_of(config);
    // Only the block has to be one that the spec allows. The rest is the baseline's.
    for (std::size_t parameter = 0; parameter < point.size(); ++parameter) {
      if (parameter >= 3 || spec_.block.at(parameter).empty())
        space.parameters[parameter].values = {point[parameter]};
    }
    return config.block.volume() > 0 && space.contains(point) ? std::optional(config) : std::nullopt;
  }

  void explore(SizeEvaluator& evaluator, const std::optional<KernelConfig>& suggested) const {
    const Space space = shard_space(evaluator.space(), spec_, options_.part);
    SearchOptions search_options{options_.budget, options_.seed, {point_of(spec_.baseline)}};
    if (suggested) search_options.first.push_back(point_of(*suggested));
    for (const KernelConfig& hint : hints_) {
      const bool fits =
          names_of(hint.params) == names_of(spec_.baseline.params) && space.contains(point_of(hint));
      if (fits && std::ranges::count(search_options.first, point_of(hint)) == 0)
        search_options.first.push_back(point_of(hint));
    }
    search_options.on_progress = [&](const std::vector<Trial>& trials, std::size_t planned) {
      observer_.progress(evaluator.size(), trials, planned);
    };
    (void)search(space, evaluator, search_options);
  }

  /// For a final: the finalists of the heats at this size, and their winners at every size.
  [[nodiscard]] std::vector<Point> earlier_finalists(const SizeEvaluator& evaluator) const {
    std::set<Point> points;
    for (const KernelResults& earlier : options_.partial_results) {
      for (const SizeResult& result : earlier.entry.sizes) {
        for (const Winner& winner : result.winners) {
          if (evaluator.space().contains(point_of(winner.config))) points.insert(point_of(winner.config));
        }
      }
      if (const SizeReport* report = earlier.report_at(evaluator.size())) {
        for (const std::size_t i : report->finalists)
          points.insert(point_of(report->trials[i].launch.config));
      }
    }
    for (const KernelResults& earlier : options_.partial_results) {
      if (const SizeReport* report = earlier.report_at(evaluator.size()))
        std::erase_if(points,
                      [&](const Point& point) { return failure_in(*report, config_of(spec_, point)); });
    }
    return {points.begin(), points.end()};
  }

  SizeReport tune_size(SizeEvaluator& evaluator) {
    evaluator.start();
    SizeReport report{evaluator.size()};
    report.baseline = evaluator.index_of(spec_.baseline);
    const Trial baseline = evaluator.trials()[report.baseline];
    if (baseline.status != Status::ok) evaluator.refuse({baseline.status, baseline.reason});
    entry_.baseline = {spec_.baseline, baseline.occupancy.blocks_per_sm};
    if (spec_.baseline_is_guess && entry_.sizes.empty())
      confirm_guessed_baseline(planner_, evaluator, checker_);

    const std::optional<KernelConfig> suggested = suggestion(evaluator);
    const auto had_size = [&](const KernelResults& earlier) {
      return earlier.report_at(evaluator.size()) != nullptr;
    };
    if (std::ranges::any_of(options_.partial_results, had_size)) {
      (void)evaluator.screen(earlier_finalists(evaluator));
    } else {
      explore(evaluator, suggested);
    }

    report.copy_gb_per_s = planner_.backend->copy_bandwidth();
    Race race{report.baseline};
    const auto visited = std::ranges::find(evaluator.trials(), suggested,
                                           [](const Trial& trial) { return trial.launch.config; });
    if (visited != evaluator.trials().end())
      report.suggested = race.timed_for_comparison.emplace_back(visited - evaluator.trials().begin());
    const Decision race_result =
        decide(evaluator, race, {in_any_build, by_lambda_form, by_c_interface, by_plain_form});

    report.trials = evaluator.trials();
    report.best = race_result.winners.front().value_or(report.baseline);
    if (race_result.winners.back() != race_result.winners.front()) report.plain = race_result.winners.back();
    report.finalists = race_result.finalists;
    report.resumed = evaluator.resumed();
    report.bytes_moved = bytes_moved(evaluator.workload());
    report.block_freedom = entry_.block_freedom;
    report.block_freedom_reason = planner_.kernel().blocks.reason;
    report.unverifiable = race_result.unverifiable;
    report.drift = evaluator.drift();
    report.other_cache = to_string(opposite(options_.cache));
    for (const KernelResults& earlier : options_.partial_results) {
      if (const SizeReport* earlier = earlier.report_at(evaluator.size())) add_trials(report, *earlier);
    }

    entry_.sizes.push_back({evaluator.size(), session_.gpu.driver, std::string(to_string(session_.timer)),
                            std::string(to_string(options_.cache)), options_.seed,
                            report.trials[report.baseline].timing.value()});
    report.exact_only = record_winners(evaluator, race_result, entry_.sizes.back());
    best_.push_back(report.trials[report.best].launch.config);
    for (const Winner& winner : entry_.sizes.back().winners) hints_.insert(hints_.begin(), winner.config);
    return report;
  }

  /// Picks one winner for each kind of launch site. Each has passed with the code that the user's build
  /// makes, with the cache in either state, and at all its probes. The bench loses its workload.
  Decision decide(SizeEvaluator& evaluator, Race race, std::initializer_list<LaunchSiteFilter> site_filters) {
    std::vector<Trial>& trials = evaluator.trials();
    const auto enter_all = [&] {
      for (Trial& trial : trials) trial.other_cache_speedup = 0;
      race.classes.clear();
      for (const LaunchSiteFilter suits_site : site_filters) {
        std::vector<std::size_t>& members = race.classes.emplace_back();
        for (std::size_t i = 0; i < trials.size(); ++i) {
          if (i != race.baseline && suits_site(spec_.rule, trials[i], trials[race.baseline]))
            members.push_back(i);
        }
      }
    };
    std::map<std::size_t, CheckResult> checks;
    std::string unverifiable;
    for (enter_all();;) {
      Race contenders = race;
      auto slow_sizes = boundaries_.drop_configs_slow_between_sizes(evaluator, contenders);
      for (std::size_t i = 0; i < trials.size(); ++i) {
        if (i == race.baseline || trials[i].status != Status::ok) continue;
        if (const auto failure = known_failure(trials[i].launch.config)) trials[i].take(*failure);
      }
      Decision decision{run_race(evaluator, trials, contenders), std::move(slow_sizes)};
      const Trial& baseline = trials[race.baseline];
      if (baseline.status != Status::ok) {
        if (baseline.launch.config == spec_.baseline) evaluator.refuse({baseline.status, baseline.reason});
        return {};
      }
      std::vector<KernelConfig> winners;
      for (const auto& index : decision.winners) {
        if (index) winners.push_back(trials[*index].launch.config);
      }
      if (!planner_.provider.confirm(winners)) {
        evaluator.start();
        enter_all();
        checks.clear();
      } else if (winners_hold_with_other_cache(evaluator, decision, race)) {
        if (winners_pass_probes(evaluator, decision, race, checks, unverifiable)) {
          decision.checks = std::move(checks);
          decision.unverifiable = std::move(unverifiable);
          return decision;
        }
        evaluator.start();
      }
    }
  }

  /// Probes the winners. If one fails, the next fastest are probed too, since a config that skips work has
  /// quick neighbours that skip it as well. The race then holds neither those nor any that no probe can
  /// judge.
  bool winners_pass_probes(SizeEvaluator& evaluator, const RaceResult& race_result, Race& race,
                           std::map<std::size_t, CheckResult>& checks, std::string& unverifiable) {
    std::vector<Trial>& trials = evaluator.trials();
    const double baseline_us = trials[race.baseline].time_us();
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
        if (result.outcome.status == Status::ok && !result.unverifiable.empty())
          unverifiable = result.unverifiable;
        passed = passed && result.outcome.status == Status::ok && result.unverifiable.empty();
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
               (!unverifiable.empty() && !is_reblocking(planner_, trials[i].launch.config));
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
  std::string record_winners(SizeEvaluator& evaluator, const Decision& decision, SizeResult& result) const {
    const std::int64_t allowance =
        std::min(shared_allowance(spec_, planner_.spec_formulas, evaluator.size(), planner_.kernel()),
                 planner_.gpu.max_shared_bytes_per_block());
    std::vector<std::size_t> recorded;
    for (const auto& index : decision.winners) {
      if (!index || std::ranges::count(recorded, *index) > 0) continue;
      recorded.push_back(*index);
      const Trial& trial = evaluator.trials()[*index];
      const CheckResult& check = decision.checks.at(*index);
      const auto slow = decision.slow_sizes.find(*index);
      std::erase_if(result.winners, [&](const Winner& other) { return other.config == trial.launch.config; });
      result.winners.push_back({trial.launch.config, trial.occupancy.blocks_per_sm,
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
            spec_.name, to_string(evaluator.size()), to_string(trial.launch.config), to_string(size)));
      }
    }
    std::ranges::stable_sort(result.winners, {}, [](const Winner& winner) { return winner.timing.time_us; });
    return recorded.empty() ? "" : decision.checks.at(recorded.front()).exact_only;
  }

  /// How `setting` failed at a tuned size, at a border or in a heat, if it did.
  [[nodiscard]] std::optional<Outcome> known_failure(const KernelConfig& config) const {
    for (const std::deque<SizeEvaluator>* evaluators : {&evaluators_, &boundaries_.evaluators()}) {
      for (const SizeEvaluator& evaluator : *evaluators) {
        if (const Trial* trial = evaluator.failure_of(config))
          return failure_elsewhere(evaluator.size(), *trial);
      }
    }
    for (const KernelResults& earlier : options_.partial_results) {
      for (const SizeReport& report : earlier.reports) {
        if (const Trial* trial = failure_in(report, config)) return failure_elsewhere(report.size, *trial);
      }
    }
    return std::nullopt;
  }

  /// A winner may fail after it is crowned, in a later race or at a later size. It then serves nowhere.
  void withdraw_failed_winners() {
    entry_.failed.clear();
    for (const KernelConfig& earlier : options_.earlier_winners) {
      if (known_failure(earlier)) entry_.failed.push_back(earlier);
    }
    for (SizeResult& result : entry_.sizes) {
      std::erase_if(result.winners, [&](const Winner& winner) {
        const std::optional<Outcome> failure = known_failure(winner.config);
        if (!failure) return false;
        // It may be in the profile by now.
        withdrawn_.push_back(winner.config);
        observer_.warn(fmt::format("the winner at {} ({}) is withdrawn, because it is {} {}",
                                   to_string(result.size), to_string(winner.config),
                                   to_string(failure->status), failure->reason));
        return true;
      });
    }
    entry_.failed.insert(entry_.failed.end(), withdrawn_.begin(), withdrawn_.end());
  }

  /// A program has one value of each macro and one register limit. Of the builds that won at some size, this
  /// is the one with the least geometric mean time over all sizes, or else the baseline's.
  KernelConfig choose_build() {
    std::vector<KernelConfig> builds{spec_.baseline};
    builds.insert(builds.end(), best_.begin(), best_.end());
    std::vector<double> log_time(builds.size());
    for (SizeEvaluator& evaluator : evaluators_) {
      evaluator.start();
      for (std::size_t b = 0; b < builds.size(); ++b) {
        if (planner_.spec_formulas.violated(builds[b], evaluator.size()).empty())
          (void)evaluator.index_of(builds[b]);
        double least = INFINITY;
        for (const Trial& trial : evaluator.trials()) {
          if (same_build(spec_.rule, trial.launch.config, builds[b]))
            least = std::min(least, trial.time_us());
        }
        log_time[b] += std::log(least);
      }
    }
    return builds[static_cast<std::size_t>(std::ranges::min_element(log_time) - log_time.begin())];
  }

  /// What takes the baseline's place in a build: it launches the same template, and passes at every size.
  std::optional<Fallback> fallback_in(const KernelConfig& build) {
    KernelConfig like_baseline = spec_.baseline;
    like_baseline.max_registers = build.max_registers;
    for (std::size_t i = spec_.rule.params.size(); i < build.params.size(); ++i)
      like_baseline.params[i] = build.params[i];
    KernelConfig with_own_block = like_baseline;  // for a macro that the block is tied to
    with_own_block.block = build.block;

    for (const KernelConfig& config : {like_baseline, with_own_block}) {
      if (!same_function(spec_.rule, config, like_baseline)) continue;
      (void)planner_.provider.confirm({&config, 1});  // Each sweep takes up the right code when it starts.
      const auto passes = [&](SizeEvaluator& evaluator) {
        if (!planner_.spec_formulas.violated(config, evaluator.size()).empty()) return false;
        evaluator.start();
        const std::size_t index = evaluator.index_of(config);
        return evaluator.trials()[index].status == Status::ok;
      };
      if (!std::ranges::all_of(evaluators_, passes)) continue;
      const Trial trial = planner_.candidate(config, evaluators_.front().size()).trial;
      const auto passes_probes = [&](SizeEvaluator* evaluator) {
        const CheckResult check =
            checker_
                .check(*evaluator, {trial},
                       evaluator->trials()[evaluator->index_of(spec_.baseline)].time_us())
                .front();
        return check.outcome.status == Status::ok && check.unverifiable.empty() && check.exact_only.empty();
      };
      if (std::ranges::all_of(std::set{&evaluators_.front(), &evaluators_.back()}, passes_probes))
        return Fallback{config, trial.occupancy.blocks_per_sm};
    }
    return std::nullopt;
  }

  void tune_build(const KernelConfig& build) {
    std::optional<Fallback> fallback = fallback_in(build);
    for (std::size_t i = 0; i < evaluators_.size() && fallback; ++i) {
      SizeEvaluator& evaluator = evaluators_[i];
      evaluator.start();
      const std::size_t reference = evaluator.index_of(fallback->config);
      const Decision race_result = decide(evaluator, {reference}, {by_lambda_form, by_plain_form});
      if (evaluator.trials()[reference].status != Status::ok) fallback.reset();
      (void)record_winners(evaluator, race_result, entry_.sizes[i]);
    }
    entry_.tuned_build = fallback;
    if (fallback) return;
    observer_.warn(fmt::format(
        "the fastest build ({}) has no launch that passes at every size, so programs keep the baseline's",
        to_string(build)));
  }

  LaunchPlanner& planner_;
  const Spec& spec_;
  const GpuSession& session_;
  const TuningOptions& options_;
  const TuningObserver& observer_;
  KernelProfile entry_;
  std::vector<KernelConfig> hints_;
  SizeBoundaries boundaries_;
  FinalistChecker checker_;
  std::vector<KernelConfig> withdrawn_;
  std::deque<SizeEvaluator> evaluators_;
  std::vector<KernelConfig> best_;  // by size
};

}  // namespace

KernelProfile tune_kernel(LaunchPlanner& planner, const GpuSession& session, const Journal& journal,
                          KernelProfile entry, const TuningOptions& options, const TuningObserver& observer) {
  return Tuning(planner, session, journal, std::move(entry), options, observer).run();
}

}  // namespace autotune
