#include "engine/tune.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/burst_length.hpp"
#include "core/verdict.hpp"
#include "engine/config_search.hpp"
#include "engine/config_space.hpp"
#include "engine/counter_reader.hpp"
#include "engine/finalist_checker.hpp"
#include "engine/guessed_baseline.hpp"
#include "engine/launch_proofs.hpp"
#include "engine/size_boundaries.hpp"
#include "engine/size_evaluator.hpp"
#include "engine/time_plan.hpp"
#include "engine/tuned_build.hpp"
#include "engine/winner_chooser.hpp"
#include "profile/lookup/tables.hpp"
#include "search/race.hpp"

namespace autotune {
namespace {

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

/// Adds to a finished report what other launch bounds would gain.
void add_estimate(BoundsVariants& variants, SizeEvaluator& evaluator, SizeReport& report) try {
  report.with_bounds = variants.estimate(report.best);
  report.trials = evaluator.trials();
  if (report.with_bounds) report.finalists.insert(report.finalists.begin(), *report.with_bounds);
} catch (const OutOfTime&) {
  return;  // The winner is verified by now, and only the advice is lost.
}

Outcome failure_elsewhere(const Values& size, const Trial& trial) {
  const bool names_a_size = trial.reason.starts_with("at ");
  return {trial.status,
          names_a_size ? trial.reason : fmt::format("at {}, {}", to_string(size), trial.reason),
          {}};
}

class Tuning {
 public:
  Tuning(const Job& job, Executor& executor, Progress& progress)
      : job_(job),
        spec_(job.spec),
        session_(executor.session()),
        deadline_(job.budget.seconds > 0 ? executor.now() + job.budget.seconds - job.spent_seconds
                                         : INFINITY),
        progress_(progress),
        journal_(job.journal != nullptr ? *job.journal : no_journal_),
        planner_(job.spec, *job.provider, session_.gpu, &executor),
        profile_(job.profile),
        hints_(job.hints),
        boundaries_(planner_, journal_, job.sizes, job.cache, job.seed),
        checker_(planner_, session_.free_bytes, job.other_launches),
        chooser_(planner_, boundaries_, checker_, job.bounds,
                 [this](const KernelConfig& config) { return known_failure(config); }) {
    profile_.block_freedom = planner_.kernel().blocks.freedom;
    for (const Values& size : job.sizes)
      evaluators_.emplace_back(planner_, journal_, size, job.cache, job.seed).check(session_.free_bytes);
  }

  KernelResults run() {
    std::vector<SizeReport> reports;
    for (SizeEvaluator& evaluator : evaluators_) {
      const SizeReport& report = reports.emplace_back(tune_size_in_time(evaluator));
      publish_profile();
      progress_.size_finished(report);
      if (report.needed_budget > 0) break;
    }
    if (!spec_.is_captured && best_.size() == evaluators_.size()) tune_best_build();
    // Reading counters disturbs the timers, so it waits until all timing is done.
    for (SizeReport& report : reports) {
      if (job_.counters != nullptr) job_.counters->read(planner_, job_.cache, job_.seed, report);
    }
    return {std::move(profile_), std::move(reports)};
  }

 private:
  void publish_profile() {
    withdraw_failed_winners();
    profile_.is_build_undecided = has_other_builds() && !has_raced_builds_;
    if (!profile_.sizes.empty() || !profile_.failed.empty()) progress_.profile_changed(profile_);
  }

  /// The finalists of the partial results at this size, and their winners at every size, less those that
  /// failed here.
  [[nodiscard]] std::vector<KernelConfig> earlier_finalists(const SizeEvaluator& evaluator) const {
    std::vector<KernelConfig> configs;
    for (const KernelResults& part : job_.partial_results) {
      for (const SizeResult& result : part.profile.sizes) {
        for (const Winner& winner : result.winners) {
          if (is_in_space(spec_, evaluator.space(), winner.config)) configs.push_back(winner.config);
        }
      }
      if (const SizeReport* report = part.report_at(evaluator.size())) {
        for (const std::size_t i : report->finalists) configs.push_back(report->trials[i].launch.config);
      }
    }
    for (const KernelResults& part : job_.partial_results) {
      if (const SizeReport* report = part.report_at(evaluator.size()))
        std::erase_if(configs, [&](const KernelConfig& config) { return failure_in(*report, config); });
    }
    return configs;
  }

  /// The baseline runs whatever the budget is, since all else is planned from its time.
  SizeReport tune_size_in_time(SizeEvaluator& evaluator) {
    SizeReport report{.size = evaluator.size(),
                      .other_cache = std::string(to_string(opposite(job_.cache))),
                      .block_freedom = profile_.block_freedom,
                      .block_freedom_reason = planner_.kernel().blocks.reason};
    report.best = report.baseline = evaluator.screen(spec_.baseline);
    const Trial baseline = evaluator.trials()[report.baseline];
    if (baseline.status != Status::ok) evaluator.refuse({baseline.status, baseline.reason});
    profile_.baseline = {spec_.baseline, baseline.occupancy.blocks_per_sm};

    const std::size_t sizes_left = evaluators_.size() - best_.size();
    const TimePlan plan(job_, planner_, evaluator, deadline_, sizes_left);
    try {
      const Executor::Deadline deadline(*planner_.executor, deadline_);
      if (!plan.can_hold_winner()) throw OutOfTime();
      return tune_size(evaluator, plan, report);
    } catch (const OutOfTime&) {
      report.trials = evaluator.trials();
      report.finalists = {report.baseline};
      report.needed_budget = plan.ample_budget();
      progress_.warn(fmt::format("{} at {} keeps its baseline{}, and nothing is stored for it: {}",
                                 spec_.name, to_string(report.size),
                                 sizes_left > 1 ? ", as do the later sizes" : "", report.lack_of_time()));
      return report;
    }
  }

  /// `report` has the baseline already.
  SizeReport tune_size(SizeEvaluator& evaluator, const TimePlan& plan, SizeReport report) {
    if (spec_.baseline_is_guess && profile_.sizes.empty())
      confirm_guessed_baseline(planner_, evaluator, checker_);

    const std::optional<KernelConfig> suggested = occupancy_api_config(planner_, evaluator);
    const auto had_size = [&](const KernelResults& earlier) {
      return earlier.report_at(evaluator.size()) != nullptr;
    };
    if (std::ranges::any_of(job_.partial_results, had_size)) {
      (void)evaluator.screen(earlier_finalists(evaluator));
    } else {
      std::vector required{spec_.baseline};
      if (suggested) required.push_back(*suggested);
      search_configs(job_, planner_, evaluator, required, hints_, plan, progress_);
    }
    const std::size_t screened = evaluator.trials().size();
    const bool tries_bounds = plan.has_time_for_bounds() &&
                              (job_.budget.configs == 0 || std::cmp_less(screened, job_.budget.configs));
    BoundsVariants variants(planner_, evaluator, tries_bounds ? job_.bounds : BoundsSearch::none);
    // Bounds that can win must enter the race. Those that only give an estimate compile while it runs.
    if (job_.bounds != BoundsSearch::estimate) (void)variants.screen();
    progress_.advanced({evaluator.size(), screened, screened,
                        std::ranges::min(evaluator.trials(), {}, &Trial::time_us).time_us(),
                        plan.seconds_left(screened, screened), true});

    report.copy_gb_per_s = planner_.executor->copy_bandwidth(evaluator.workload());
    Race race{.baseline = report.baseline, .is_brief = plan.needs_brief_race()};
    const auto visited = std::ranges::find(evaluator.trials(), suggested,
                                           [](const Trial& trial) { return trial.launch.config; });
    if (visited != evaluator.trials().end())
      report.suggested = race.timed_for_comparison.emplace_back(visited - evaluator.trials().begin());
    const auto in_running_program = [&](const LaunchRule&, const Trial& trial, const Trial& own) {
      return can_replace_in_program(planner_, trial, own, evaluator.size());
    };
    const Decision decision =
        spec_.is_captured
            ? chooser_.decide(evaluator, race, {in_any_build, in_running_program})
            : chooser_.decide(evaluator, race, {in_any_build, by_lambda_form, by_c_interface, by_plain_form});

    report.best = decision.winners.front().value_or(report.baseline);
    report.trials = evaluator.trials();
    if (spec_.is_captured) report.proved = decision.winners.back();
    if (!spec_.is_captured && decision.winners.back() != decision.winners.front())
      report.plain = decision.winners.back();
    report.finalists = decision.finalists;
    if (job_.bounds == BoundsSearch::estimate) add_estimate(variants, evaluator, report);
    report.resumed = evaluator.resumed();
    report.bytes_moved = bytes_moved(evaluator.workload());
    report.unverifiable = decision.unverifiable;
    report.drift = evaluator.drift();
    for (const KernelResults& earlier : job_.partial_results) {
      if (const SizeReport* there = earlier.report_at(evaluator.size())) add_trials(report, *there);
    }

    profile_.sizes.push_back({evaluator.size(), session_.gpu.driver, std::string(to_string(session_.timer)),
                              std::string(to_string(job_.cache)), job_.seed,
                              report.trials[report.baseline].timing.value()});
    report.exact_only = record_winners(evaluator, decision, profile_.sizes.back());
    best_.push_back(report.trials[report.best].launch.config);
    for (const Winner& winner : profile_.sizes.back().winners) hints_.insert(hints_.begin(), winner.config);
    return report;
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
                                check.limits.max_steps, check.limits.max_size});
      if (!check.exact_only.empty()) continue;
      for (const Values& size : result.winners.back().slow_sizes) {
        progress_.warn(fmt::format(
            "{} wins at {} ({}) and loses at {}, where a lookup gives the baseline; tune a size near there "
            "too",
            spec_.name, to_string(evaluator.size()), to_string(trial.launch.config), to_string(size)));
      }
    }
    std::ranges::stable_sort(result.winners, {}, [](const Winner& winner) { return winner.timing.time_us; });
    return recorded.empty() ? "" : decision.checks.at(recorded.front()).exact_only;
  }

  /// Returns how `config` failed at a tuned size, at a size boundary or in a partial result, if it did.
  [[nodiscard]] std::optional<Outcome> known_failure(const KernelConfig& config) const {
    for (const std::deque<SizeEvaluator>* evaluators : {&evaluators_, &boundaries_.evaluators()}) {
      for (const SizeEvaluator& evaluator : *evaluators) {
        if (const Trial* trial = evaluator.failure_of(config))
          return failure_elsewhere(evaluator.size(), *trial);
      }
    }
    for (const KernelResults& earlier : job_.partial_results) {
      for (const SizeReport& report : earlier.reports) {
        if (const Trial* trial = failure_in(report, config)) return failure_elsewhere(report.size, *trial);
      }
    }
    return std::nullopt;
  }

  /// Removes from every size the winners that have since failed, in a later race or at a later size.
  void withdraw_failed_winners() {
    profile_.failed.clear();
    for (const KernelConfig& earlier : job_.earlier_winners) {
      if (known_failure(earlier)) profile_.failed.push_back(earlier);
    }
    for (SizeResult& result : profile_.sizes) {
      std::erase_if(result.winners, [&](const Winner& winner) {
        const std::optional<Outcome> failure = known_failure(winner.config);
        if (!failure) return false;
        // An earlier save may have stored it, so the next merge must remove it.
        withdrawn_.push_back(winner.config);
        progress_.warn(fmt::format("the winner at {} ({}) is withdrawn, because it is {} {}",
                                   to_string(result.size), to_string(winner.config),
                                   to_string(failure->status), failure->reason));
        return true;
      });
    }
    profile_.failed.insert(profile_.failed.end(), withdrawn_.begin(), withdrawn_.end());
  }

  [[nodiscard]] bool has_other_builds() const {
    return std::ranges::any_of(
        best_, [&](const KernelConfig& best) { return !same_build(spec_.rule, best, spec_.baseline); });
  }

  void tune_best_build() {
    if (!has_other_builds()) return;
    try {
      const Executor::Deadline deadline(*planner_.executor, deadline_);
      const KernelConfig build = choose_build(planner_, evaluators_, best_);
      if (!same_build(spec_.rule, build, spec_.baseline)) tune_build(build);
      has_raced_builds_ = true;
    } catch (const OutOfTime&) {
      progress_.warn(
          fmt::format("the budget ran out before a faster build of {} was verified at every size, so "
                      "programs keep the build that they had; double it",
                      spec_.name));
    }
    publish_profile();
  }

  void tune_build(const KernelConfig& build) {
    std::optional<Fallback> fallback = fallback_in(build, planner_, evaluators_, checker_);
    for (std::size_t i = 0; i < evaluators_.size() && fallback; ++i) {
      SizeEvaluator& evaluator = evaluators_[i];
      evaluator.screen_replaced_functions();
      const std::size_t reference = evaluator.screen(fallback->config);
      const Decision decision = chooser_.decide(
          evaluator,
          {.baseline = reference, .is_brief = evaluator.trials()[reference].time_us() > very_long_launch_us},
          {by_lambda_form, by_plain_form});
      if (evaluator.trials()[reference].status != Status::ok) fallback.reset();
      (void)record_winners(evaluator, decision, profile_.sizes[i]);
    }
    profile_.tuned_build = fallback;
    if (fallback) return;
    progress_.warn(fmt::format(
        "the fastest build ({}) has no launch that passes at every size, so programs keep the baseline's",
        to_string(build)));
  }

  const Job& job_;
  const Spec& spec_;
  const GpuSession& session_;
  const double deadline_;  // It is by the executor's clock.
  Progress& progress_;
  const Journal no_journal_;
  const Journal& journal_;
  LaunchPlanner planner_;
  KernelProfile profile_;
  std::vector<KernelConfig> hints_;
  SizeBoundaries boundaries_;
  FinalistChecker checker_;
  WinnerChooser chooser_;
  std::vector<KernelConfig> withdrawn_;
  std::deque<SizeEvaluator> evaluators_;
  std::vector<KernelConfig> best_;  // by size
  bool has_raced_builds_ = false;
};

}  // namespace

KernelResults tune(const Job& job, Executor& executor, Progress& progress) {
  return Tuning(job, executor, progress).run();
}

}  // namespace autotune
