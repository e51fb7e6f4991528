#include "engine/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

#include "engine/borders.hpp"
#include "engine/knobs.hpp"
#include "engine/other_cache.hpp"
#include "engine/probes.hpp"
#include "engine/share.hpp"
#include "engine/sweep.hpp"
#include "lookup/tables.hpp"
#include "model/verdict.hpp"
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
};

std::string describe_failure(const Values& size, const Trial& trial) {
  return fmt::format("at {} it is {}: {}", to_string(size), to_string(trial.status), trial.reason);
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
        borders_(lab, journal, options.sizes, options.cache, options.seed) {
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

    const std::optional<Setting> suggested = suggestion(sweep);
    const auto had_size = [&](const Findings& heat) { return heat.report_at(sweep.size()) != nullptr; };
    if (std::ranges::any_of(options_.heats, had_size)) {
      (void)sweep.screen(qualifiers(sweep));
    } else {
      explore(sweep, suggested);
    }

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
    report.copy_gb_per_s = lab_.bench->copy_bandwidth();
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
  /// makes, and with the cache in either state.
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
    for (enter_all();;) {
      Race weeded = race;
      auto slow_sizes = borders_.weed(sweep, weeded);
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
      } else if (winners_hold_with_other_cache(sweep, decision, race)) {
        return decision;
      }
    }
  }

  /// Probes the winners and adds them to `result`. Returns why the first serves no other size, if it does
  /// not.
  std::string crown(Sweep& sweep, const Decision& standings, SizeResult& result) const {
    std::vector<Trial> winners;
    std::vector<std::vector<Values>> slow_sizes;
    for (const auto& index : standings.winners) {
      if (!index) continue;
      const Trial& trial = sweep.trials()[*index];
      if (std::ranges::count(winners, trial.point, &Trial::point) > 0) continue;
      winners.push_back(trial);
      const auto slow = standings.slow_sizes.find(*index);
      slow_sizes.push_back(slow == standings.slow_sizes.end() ? std::vector<Values>() : slow->second);
    }
    if (winners.empty()) return {};
    std::vector<std::string> reasons = probe(lab_, winners, sweep.size(), options_.seed, session_.free_bytes);
    const std::int64_t allowance =
        std::min(shared_allowance(spec_, lab_.geometry, sweep.size(), lab_.kernel()),
                 lab_.gpu.max_shared_bytes_per_block());
    for (std::size_t i = 0; i < winners.size(); ++i) {
      const Trial& trial = winners[i];
      if (reasons[i].empty()) reasons[i] = known_failure(trial.launch.setting);
      std::erase_if(result.winners,
                    [&](const Winner& other) { return other.setting == trial.launch.setting; });
      result.winners.push_back({trial.launch.setting, trial.occupancy.blocks_per_sm,
                                std::max<std::int64_t>(allowance - trial.resources.static_shared_bytes, 0),
                                trial.timing.value(), reasons[i].empty(), default_shared_bytes(trial),
                                trial.other_cache_speedup, slow_sizes[i]});
      if (!reasons[i].empty()) continue;
      for (const Values& size : slow_sizes[i]) {
        observer_.warn(fmt::format(
            "{} wins at {} ({}) and loses at {}, where a lookup gives the baseline; tune a size near there "
            "too",
            spec_.name, to_string(sweep.size()), to_string(trial.launch.setting), to_string(size)));
      }
    }
    std::ranges::stable_sort(result.winners, {}, [](const Winner& winner) { return winner.timing.time_us; });
    return reasons.front();
  }

  /// How `setting` failed at a tuned size, at a border or in a heat, or empty.
  [[nodiscard]] std::string known_failure(const Setting& setting) const {
    for (const std::deque<Sweep>* sweeps : {&sweeps_, &borders_.sweeps()}) {
      for (const Sweep& sweep : *sweeps) {
        if (const Trial* trial = sweep.failure_of(setting)) return describe_failure(sweep.size(), *trial);
      }
    }
    for (const Findings& heat : options_.heats) {
      for (const SizeReport& report : heat.reports) {
        if (const Trial* trial = failure_in(report, setting)) return describe_failure(report.size, *trial);
      }
    }
    return {};
  }

  /// A winner may fail after it is crowned: in a later race, or at a later size, which is a probe like any
  /// other.
  void heed_failures() {
    entry_.failed.clear();
    for (const Setting& earlier : options_.earlier_winners) {
      if (!known_failure(earlier).empty()) entry_.failed.push_back(earlier);
    }
    for (std::size_t i = 0; i < entry_.sizes.size(); ++i) {
      std::vector<Winner>& winners = entry_.sizes[i].winners;
      for (Winner& winner : winners) {
        const std::string failure = known_failure(winner.setting);
        if (failure.empty() || !std::exchange(winner.portable, false)) continue;
        observer_.warn(fmt::format("the winner at {} ({}) serves no other size: {}",
                                   to_string(sweeps_[i].size()), to_string(winner.setting), failure));
      }
      std::erase_if(winners,
                    [&](const Winner& winner) { return sweeps_[i].failure_of(winner.setting) != nullptr; });
    }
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
      if (probe(lab_, {trial}, sweeps_.front().size(), options_.seed, session_.free_bytes).front().empty()) {
        return Fallback{setting, trial.occupancy.blocks_per_sm};
      }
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
  std::deque<Sweep> sweeps_;
  std::vector<Setting> best_;  // by size
};

}  // namespace

Entry tune_kernel(Lab& lab, const Session& session, const Journal& journal, Entry entry,
                  const TuningOptions& options, const TuningObserver& observer) {
  return Tuning(lab, session, journal, std::move(entry), options, observer).run();
}

}  // namespace autotune
