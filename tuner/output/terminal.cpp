#include "output/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "output/table.hpp"
#include "profile/profile_json.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// A compiler's first error, or the first line of anything else.
std::string gist(const std::string& reason) {
  const std::vector<std::string> lines = split(reason, '\n');
  const auto error = std::ranges::find_if(
      lines, [](const std::string& line) { return line.find("error") != std::string::npos; });
  return error != lines.end() ? *error : lines.front();
}

std::string rejections(const std::vector<Trial>& trials) {
  std::string text;
  for (const Status status :
       {Status::wrong, Status::fault, Status::timeout, Status::compile_error, Status::unlaunchable}) {
    const auto first = std::ranges::find(trials, status, &Trial::status);
    if (first == trials.end()) continue;
    const auto count = std::ranges::count(trials, status, &Trial::status);
    text += fmt::format("  {} {}, {}{}: {}\n", count, to_string(status), count > 1 ? "such as " : "",
                        to_string(first->launch.config), gist(first->reason));
  }
  return text;
}

/// Names the fastest of the configs that would have won, had they not lost with the cache in the other state.
std::string other_cache_losses(const SizeReport& report) {
  std::vector<Trial> losers;
  std::ranges::copy_if(report.trials, std::back_inserter(losers), [&](const Trial& trial) {
    return trial.other_cache_speedup > 0 && trial.other_cache_speedup < least_other_cache_speedup &&
           trial.time_us() < report.trials[report.best].time_us();
  });
  if (losers.empty()) return {};
  const Trial& fastest = *std::ranges::min_element(losers, {}, &Trial::time_us);
  return fmt::format(
      "  {} faster, and slower than the baseline with a {} cache, {}{}: {:.2f}x and {:.2f}x\n", losers.size(),
      report.other_cache, losers.size() > 1 ? "such as " : "", to_string(fastest.launch.config),
      report.trials[report.baseline].time_us() / fastest.time_us(), fastest.other_cache_speedup);
}

std::string remarks(const SizeReport& report) {
  std::string text;
  const auto has = [&](Status status) { return std::ranges::count(report.trials, status, &Trial::status); };
  if (report.block_freedom)
    text += "  " + format_block_freedom(*report.block_freedom, report.block_freedom_reason);
  if (!report.unverifiable.empty()) {
    text += fmt::format("  Faster configs were passed over: {}.\n", report.unverifiable);
  } else if (has(Status::ok) == 1 && has(Status::wrong) > 0) {
    text +=
        "  Nothing agrees with the baseline: the kernel is tied to its block, or the baseline is not a "
        "launch that it was written for.\n";
  } else if (report.best == report.baseline && other_cache_losses(report).empty()) {
    text += "  Nothing beats the baseline by more than the noise, so it stays.\n";
  }
  text += other_cache_losses(report);
  if (!report.exact_only.empty())
    text += fmt::format("  The winner serves this size alone: {}.\n", report.exact_only);
  if (!report.drift.empty())
    text += fmt::format("  The data was restored before each timed launch: {}.\n", report.drift);
  if (report.copy_gb_per_s > 0)
    text += fmt::format("  A device-to-device copy reaches {:.0f} GB/s.\n", report.copy_gb_per_s);
  return text;
}

std::string stalls_of(const Counters& counters) {
  std::string text;
  for (const auto& [reason, share] : counters.stalls)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", reason, format_percent(share, 0));
  return text;
}

std::string bounds_advice(const std::string& name, const SizeReport& report) {
  if (!report.with_bounds) return {};
  const Trial& trial = report.trials[*report.with_bounds];
  return fmt::format(
      "  With {0}, it would be about {1:.2f}x as fast as the best. To get that, include <tuned/{2}.hpp>, "
      "declare the kernel with AUTOTUNE_BOUNDS({2}) in place of any bounds of its own, and tune again.\n",
      as_attribute(trial.launch.config.bounds), report.trials[report.best].time_us() / trial.time_us(),
      name.substr(0, name.find_first_of(". ")));
}

std::string counters_table(const SizeReport& report) {
  if (!report.best_counters || !report.baseline_counters) return {};
  const auto share = [](std::optional<double> value) { return value ? format_percent(*value, 0) : "-"; };
  const auto rate = [](std::optional<double> value) { return value ? fmt::format("{:.0f}", *value) : "-"; };
  std::vector<Row> rows{
      {"counters", "achieved occupancy", "DRAM GB/s", "of peak", "L2 GB/s", "of peak", "SM use", "stalls"}};
  const auto add = [&](const char* role, const Counters& counters) {
    rows.push_back({role, share(counters.achieved_occupancy), rate(counters.dram_gb_per_s),
                    share(counters.dram_share), rate(counters.l2_gb_per_s), share(counters.l2_share),
                    share(counters.sm_share), stalls_of(counters)});
  };
  if (report.best != report.baseline) add("best", *report.best_counters);
  add("baseline", *report.baseline_counters);
  return '\n' + format_table("lrrrrrrl", rows);
}

}  // namespace

std::string describe(const GpuModel& gpu) {
  return fmt::format("{} (sm_{}, {} SMs)", gpu.name, gpu.compute_capability, gpu.sm_count);
}

std::string format_block_freedom(BlockFreedom freedom, const std::string& reason) {
  return fmt::format("Block freedom: {}, because {}.\n", to_string(freedom), reason);
}

std::string role_of(const SizeReport& report, std::size_t index) {
  std::string role;
  for (const auto& [holder, name] : {std::pair(std::optional(report.best), "best"),
                                     {report.plain, "best plain"},
                                     {report.proved, "best proved"},
                                     {report.with_bounds, "if bounded"},
                                     {report.baseline, "baseline"},
                                     {report.suggested, "occupancy API"}}) {
    if (holder == index) role += fmt::format("{}{}", role.empty() ? "" : ", ", name);
  }
  return role;
}

std::string format_report(const std::string& name, const SizeReport& report) {
  constexpr std::size_t runners_up = 3;
  const double baseline_us = report.trials[report.baseline].time_us();
  std::vector<Row> rows{{"", "config", "grid", "time", "noise", "speed-up", "if " + report.other_cache,
                         "GB/s", "regs", "occupancy", "limiter"}};
  for (std::size_t place = 0; place < report.finalists.size(); ++place) {
    const Trial& trial = report.trials[report.finalists[place]];
    const std::string label = role_of(report, report.finalists[place]);
    if (label.empty() && place >= runners_up) continue;
    const auto [time_us, noise] = trial.timing.value();
    rows.push_back({label, to_string(trial.launch.config), to_string(trial.launch.grid), format_time(time_us),
                    format_percent(noise, 1), fmt::format("{:.2f}x", baseline_us / time_us),
                    trial.other_cache_speedup > 0 ? fmt::format("{:.2f}x", trial.other_cache_speedup) : "",
                    report.bytes_moved > 0 ? fmt::format("{:.0f}", report.bytes_moved / time_us / 1000) : "",
                    std::to_string(trial.resources.registers), format_percent(trial.occupancy.fraction, 0),
                    trial.occupancy.limiter});
  }
  const std::string resumed =
      report.resumed > 0 ? fmt::format(", {} known from an earlier run", report.resumed) : "";
  return fmt::format("{} at {}: {} config{}{}\n{}{}{}{}", name, to_string(report.size), report.trials.size(),
                     report.trials.size() > 1 ? "s" : "", resumed, format_table("llrrrrrrrrl", rows),
                     rejections(report.trials), remarks(report) + bounds_advice(name, report),
                     counters_table(report));
}

std::string format_occupancy(const std::vector<Trial>& trials) {
  std::vector<Row> rows{{"block", "regs", "shared bytes", "blocks per SM", "occupancy", "limiter", ""}};
  for (const Trial& trial : trials) {
    rows.push_back({to_string(trial.launch.config.block), std::to_string(trial.resources.registers),
                    std::to_string(trial.launch.shared_bytes + trial.resources.static_shared_bytes),
                    std::to_string(trial.occupancy.blocks_per_sm),
                    format_percent(trial.occupancy.fraction, 0), trial.occupancy.limiter,
                    trial.status == Status::ok
                        ? ""
                        : fmt::format("{}: {}", to_string(trial.status), gist(trial.reason))});
  }
  return format_table("rrrrrll", rows);
}

std::string describe_build(const KernelProfile& entry) {
  std::string text = fmt::format("build {}, {} size{}", build_id(entry), entry.sizes.size(),
                                 entry.sizes.size() == 1 ? "" : "s");
  if (const std::string time = entry.time(); !time.empty())
    text += fmt::format(", tuned {:.10} {:.5} UTC", time, time.substr(time.find('T') + 1));
  if (const Origin& origin = entry.origin; !origin.source.empty())
    text += ", from " + (std::filesystem::path(origin.project) / origin.source).string();
  return entry.origin.is_experiment ? text + ", an experiment" : text;
}

std::string format_entry(const std::string& name, const StoredProfile& stored) {
  const KernelProfile& entry = stored.profile;
  std::vector<Row> rows{{"size", "winner", "time", "noise", "baseline", "speed-up", ""}};
  for (const SizeResult& result : entry.sizes) {
    const auto add = [&](const std::string& config, const Timing& timing, bool valid_at_other_sizes) {
      rows.push_back({to_string(result.size), config, format_time(timing.time_us),
                      format_percent(timing.noise, 1), format_time(result.baseline.time_us),
                      fmt::format("{:.2f}x", result.baseline.time_us / timing.time_us),
                      valid_at_other_sizes ? "" : "this size alone"});
    };
    if (result.winners.empty()) add("the baseline", result.baseline, true);
    for (const Winner& winner : result.winners)
      add(to_string(winner.config), winner.timing, winner.valid_at_other_sizes);
  }
  return fmt::format("{} on {}, {}; the baseline is {}\n{}", name, describe(stored.gpu), entry.build.compiler,
                     to_string(entry.baseline.config), format_table("llrrrrl", rows));
}

}  // namespace autotune
