#include "profile/kernel_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace autotune {
namespace {

double speedup(double baseline_us, double time_us) {
  return baseline_us > 0 && time_us > 0 ? baseline_us / time_us : 1;
}

double speedup(const SizeResult& result) {
  return result.winners.empty() ? 1 : speedup(result.baseline.time_us, result.winners.front().timing.time_us);
}

/// Returns the sum over the sizes of the log speed-up, for a program that uses the build this part chose.
double gain_of_build(const KernelResults& part) {
  const KernelProfile& entry = part.profile;
  const KernelConfig& build = entry.tuned_build.value_or(entry.baseline).config;
  double gain = 0;
  for (const SizeResult& result : entry.sizes) {
    const auto winner = std::ranges::find_if(
        result.winners, [&](const Winner& next) { return same_build(entry.rule, next.config, build); });
    double time_us = winner != result.winners.end() ? winner->timing.time_us : result.baseline.time_us;
    if (winner == result.winners.end() && entry.tuned_build) {
      for (const Trial& trial : part.report_of(result)->trials) {
        if (trial.launch.config == build && trial.timing) time_us = trial.time_us();
      }
    }
    gain += std::log(speedup(result.baseline.time_us, time_us));
  }
  return gain;
}

/// Removes from every part the winners that failed in any part. Some configs are tried in all of them.
void withdraw_failed_winners(std::vector<KernelResults>& parts) {
  std::vector<KernelConfig> failed;
  for (const KernelResults& part : parts) {
    for (const SizeReport& report : part.reports) {
      for (const Trial& trial : report.trials) {
        if (has_failed(trial)) failed.push_back(trial.launch.config);
      }
    }
  }
  for (KernelResults& part : parts) remove_winners(part.profile, failed);
}

/// Updates the report's best and plain trials after winners have been removed from `result`.
void follow_winners(SizeReport& report, const SizeResult& result) {
  const auto is_winner = [&](std::size_t index) {
    return std::ranges::count(result.winners, report.trials[index].launch.config, &Winner::config) > 0;
  };
  if (report.plain && !is_winner(*report.plain)) report.plain.reset();
  if (report.best == report.baseline || is_winner(report.best)) return;
  std::erase(report.finalists, report.best);
  const auto next = std::ranges::find_if(report.finalists, is_winner);
  report.best = next != report.finalists.end() ? *next : report.baseline;
  if (report.plain == report.best) report.plain.reset();
  report.best_counters.reset();
  report.exact_only.clear();
}

std::string spelling(const Fallback& fallback) {
  return fmt::format("{} {}", to_string(fallback.config), fallback.blocks_per_sm);
}

/// Writes the result as text, to break ties between results deterministically.
std::string spelling(const SizeResult& result) {
  std::string text = fmt::format("{} {} {} {} {} {} {}", to_string(result.size), result.driver, result.timer,
                                 result.cache, result.seed, result.baseline.time_us, result.baseline.noise);
  for (const Winner& winner : result.winners) {
    text += fmt::format(" {} {} {} {}", spelling(Fallback{winner.config, winner.blocks_per_sm}),
                        winner.max_shared_bytes, winner.timing.time_us, winner.timing.noise);
  }
  return text;
}

/// One entry's result at a size that other entries may have too.
struct CandidateResult {
  const KernelProfile* entry;
  const SizeResult* result;
};

/// Restricts a winner of `kept` to its own size if a rival result with the same timestamp restricts it.
SizeResult with_failures_of(const std::vector<CandidateResult>& rivals, SizeResult kept) {
  for (Winner& winner : kept.winners) {
    for (const CandidateResult& rival : rivals) {
      if (rival.result->time != kept.time) continue;
      for (const Winner& twin : rival.result->winners)
        winner.valid_at_other_sizes =
            winner.valid_at_other_sizes && (twin.valid_at_other_sizes || twin.config != winner.config);
    }
  }
  return kept;
}

/// Prefers the origin that the profile already held, as paths from another folder may not be valid here.
Origin joined_origin(const std::vector<const KernelProfile*>& entries, const KernelProfile* held) {
  Origin origin = std::ranges::max(entries, {}, [&](const KernelProfile* entry) {
                    const Origin& o = entry->origin;
                    return std::tuple(!o.project.empty(), !o.kernel.empty(), entry == held, entry->time(),
                                      o.project, o.source, o.files, o.kernel, o.built_in);
                  })->origin;
  origin.is_experiment = std::ranges::all_of(entries, &Origin::is_experiment, &KernelProfile::origin);
  return origin;
}

}  // namespace

const SizeReport* KernelResults::report_at(const Values& size) const {
  const auto found = std::ranges::find(reports, size, &SizeReport::size);
  return found == reports.end() ? nullptr : &*found;
}

const SizeReport* KernelResults::report_of(const SizeResult& result) const {
  const auto index = static_cast<std::size_t>(&result - profile.sizes.data());
  return index < reports.size() && reports[index].size == result.size ? &reports[index]
                                                                      : report_at(result.size);
}

const Trial* failure_in(const SizeReport& report, const KernelConfig& config) {
  const auto found = std::ranges::find_if(
      report.trials, [&](const Trial& trial) { return has_failed(trial) && trial.launch.config == config; });
  return found == report.trials.end() ? nullptr : &*found;
}

void add_trials(SizeReport& report, const SizeReport& other) {
  std::map<std::string, std::size_t> known;
  for (std::size_t i = 0; i < report.trials.size(); ++i) known[to_string(report.trials[i].launch.config)] = i;
  for (const Trial& trial : other.trials) {
    const auto [place, is_new] = known.try_emplace(to_string(trial.launch.config), report.trials.size());
    const std::size_t index = place->second;
    if (is_new) {
      report.trials.push_back(trial);
    } else if (has_failed(trial) && index != report.baseline && index != report.best &&
               std::ranges::count(report.finalists, index) == 0) {
      report.trials[index] = trial;
    }
  }
}

KernelResults join_parts(std::vector<KernelResults> parts) {
  withdraw_failed_winners(parts);

  // A program has one build. If the builds differ, the part with the best build supplies every size.
  const bool builds_differ = std::ranges::any_of(
      parts, [](const KernelResults& part) { return part.profile.tuned_build.has_value(); });
  const KernelResults& builder = *std::ranges::max_element(parts, {}, gain_of_build);
  KernelResults joined{builder.profile, {}};
  for (std::size_t i = 0; i < joined.profile.sizes.size(); ++i) {
    const auto lead_there = [&](const KernelResults& part) { return speedup(part.profile.sizes[i]); };
    const KernelResults& leader = builds_differ ? builder : *std::ranges::max_element(parts, {}, lead_there);
    const SizeResult& result = joined.profile.sizes[i] = leader.profile.sizes[i];
    SizeReport& report = joined.reports.emplace_back(*leader.report_of(leader.profile.sizes[i]));
    follow_winners(report, result);
    for (const KernelResults& part : parts) add_trials(report, *part.report_of(part.profile.sizes[i]));
  }
  return joined;
}

KernelProfile join_entries(const std::vector<KernelProfile>& arrived, const KernelProfile* held) {
  std::vector<const KernelProfile*> entries;
  if (held != nullptr) entries.push_back(held);
  for (const KernelProfile& entry : arrived) entries.push_back(&entry);
  KernelProfile joined = *std::ranges::max(entries, {}, [&](const KernelProfile* entry) {
    return std::tuple(entry->time(), entry == held, spelling(entry->baseline));
  });
  joined.origin = joined_origin(entries, held);

  std::map<detail::Size, std::vector<CandidateResult>> by_size;
  std::map<const KernelProfile*, std::string> latest_times;
  for (const KernelProfile* entry : entries) {
    latest_times[entry] = entry->time();
    for (const SizeResult& result : entry->sizes)
      by_size[joined.rule.axis_values(result.size)].push_back({entry, &result});
  }
  joined.sizes.clear();
  std::vector<Fallback> builds;  // Only the entries that still supply a size can set the tuned build.
  for (const auto& [axes, rivals] : by_size) {
    const CandidateResult kept = std::ranges::max(rivals, {}, [&](const CandidateResult& rival) {
      return std::tuple(rival.result->time, rival.entry == held, speedup(*rival.result),
                        spelling(*rival.result), latest_times.at(rival.entry));
    });
    joined.sizes.push_back(with_failures_of(rivals, *kept.result));
    const std::optional<Fallback>& build = kept.entry->tuned_build;
    if (build && std::ranges::count(builds, build->config, &Fallback::config) == 0) builds.push_back(*build);
  }

  const auto sizes_won = [&](const Fallback& build) {
    const auto count = std::ranges::count_if(joined.sizes, [&](const SizeResult& result) {
      return !result.winners.empty() && same_build(joined.rule, result.winners.front().config, build.config);
    });
    return std::tuple(count, spelling(build));
  };
  if (!builds.empty()) joined.tuned_build = std::ranges::max(builds, {}, sizes_won);
  return joined;
}

}  // namespace autotune
