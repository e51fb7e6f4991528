#include <algorithm>
#include <cmath>

#include "output/explanation.hpp"
#include "output/svg_figures.hpp"
#include "support/text.hpp"

namespace autotune::page {
namespace {

Html tiles(const SizeReport& report) {
  const Trial& best = report.trials[report.best];
  const Trial& baseline = report.trials[report.baseline];
  const auto passed = static_cast<std::size_t>(std::ranges::count(report.trials, Status::ok, &Trial::status));
  Html all = tile("Best time", time_text(best.time_us()), config_text(best.launch.config));
  all += tile("Speed-up", speed_up_text(baseline.time_us() / best.time_us()),
              html("over the baseline's {}", time_text(baseline.time_us())));
  if (const double rate = gb_per_s(report, report.best); rate > 0) {
    all += tile("Effective bandwidth", count_text(rate) + " GB/s",
                report.copy_gb_per_s > 0 ? html("{} of a copy's", percent_text(rate / report.copy_gb_per_s))
                                         : "the data may fit in L2");
  }
  all += tile(
      "Theoretical occupancy", percent_text(best.occupancy.fraction),
      html("{} an SM; limit: {}", count_text(static_cast<std::size_t>(best.occupancy.blocks_per_sm), "block"),
           shortened(best.occupancy.limiter, 40)));
  all += tile("Configs tried", count_text(static_cast<double>(report.trials.size())),
              html("{} verified, {} rejected", passed, report.trials.size() - passed));
  return html("<div class=\"tiles\">\n{}</div>\n", all);
}

Html label_of(const SizeReport& report, std::size_t index) {
  Html label;
  if (index == report.best) label += html("<span>{}best</span>", symbol(Role::best));
  if (index == report.plain) label += html("<span>best plain</span>");
  if (index == report.proved) label += html("<span>best proved</span>");
  if (index == report.with_bounds) label += html("<span>if bounded</span>");
  if (index == report.baseline) label += html("<span>{}baseline</span>", symbol(Role::baseline));
  if (index == report.suggested) label += html("<span>{}occupancy API</span>", symbol(Role::suggested));
  return label;
}

Html finalists(const SizeReport& report) {
  constexpr std::size_t runners_up = 3;
  std::vector<Cells> rows{{"", "config", "grid", "time", "noise", "speed-up", "registers", "local", "shared",
                           "occupancy", "limiter"}};
  for (std::size_t place = 0; place < report.finalists.size(); ++place) {
    const Trial& trial = report.trials[report.finalists[place]];
    const Html label = label_of(report, report.finalists[place]);
    if (!trial.timing || (label.empty() && place >= runners_up)) continue;
    const double shared_bytes = static_cast<double>(trial.launch.shared_bytes) +
                                static_cast<double>(trial.resources.static_shared_bytes);
    rows.push_back({html("<div class=\"legend\">{}</div>", label), config_text(trial.launch.config),
                    to_string(trial.launch.grid), time_text(trial.time_us()),
                    percent_text(trial.timing->noise, 1),
                    speed_up_text(report.trials[report.baseline].time_us() / trial.time_us()),
                    std::to_string(trial.resources.registers), html("{} B", trial.resources.local_bytes),
                    count_text(shared_bytes) + " B", percent_text(trial.occupancy.fraction),
                    shortened(trial.occupancy.limiter, 40)});
  }
  return rows.size() == 1 ? Html() : html("<h3>Finalists</h3>\n{}", table("lwrrrrrrrrl", rows));
}

Html remarks(const Size& size) {
  constexpr double profile_resolution_us = 0.001;
  const SizeReport& report = size.trials->report;
  Html all;
  if (size.result == nullptr ||
      std::abs(size.baseline_us - report.trials[report.baseline].time_us()) > profile_resolution_us)
    all +=
        remark("The profile does not hold the result of these trials, so a lookup may give another config.");
  if (report.best == report.baseline)
    all += remark("Nothing beats the baseline by more than the noise, so it stays.");
  if (report.best != report.baseline) {
    all += remark(html(
        "The winner is most likely faster because {}.",
        shortened(why_it_wins(report.trials[report.best], report.trials[report.baseline], size.trials->gpu),
                  500)));
  }
  if (report.with_bounds) {
    all += remark(html(
        "With <code>AUTOTUNE_BOUNDS</code> in its declaration, the kernel would be about {} as fast as the "
        "best.",
        speed_up_text(report.trials[report.best].time_us() / report.trials[*report.with_bounds].time_us())));
  }
  if (report.block_freedom) {
    all += remark(html("Block freedom: {}, because {}.", std::string(to_string(*report.block_freedom)),
                       shortened(report.block_freedom_reason, 500)));
  }
  if (!report.unverifiable.empty())
    all += remark(html("Faster configs were passed over: {}.", shortened(report.unverifiable, 500)));
  if (!report.exact_only.empty())
    all += remark(html("The winner serves this size alone: {}.", shortened(report.exact_only, 500)));
  if (!report.drift.empty())
    all += remark(html("The data was restored before each timed launch: {}.", shortened(report.drift, 500)));
  return all;
}

}  // namespace

Html trials_panel(const Size& size, bool is_cooperative) {
  const StoredTrials& stored = *size.trials;
  const SizeReport& report = stored.report;
  const Trial& best = report.trials[report.best];
  const Html heat_map = block_heat_map(report);
  Html panel = tiles(report) + remarks(size);
  panel += html("<div class=\"plots\">\n{}{}{}</div>\n", time_by_block(report), occupancy_by_block(report),
                (heat_map.empty() ? ranking(report) : heat_map) + time_by_resources(report));
  panel += finalists(report) + counters_table(report);

  const Html computed = computed_occupancy(stored.gpu, best);
  panel += html("<h3>The best config's occupancy, if one thing changed {}</h3>\n",
                badge("plain", "computed, not measured"));
  panel +=
      computed.empty()
          ? remark(html("It cannot be computed for this launch on sm_{}.", stored.gpu.compute_capability))
          : html("<div class=\"plots\">\n{}</div>\n", computed);
  panel += rejections(report.trials, [](const Launch& launch) { return config_text(launch.config); });
  panel +=
      html("<h3>The best launch, for this size and GPU alone</h3>\n{}", launch_lines(best, is_cooperative));
  const bool has_counters = report.best_counters || report.baseline_counters;
  return panel +
         html("<p class=\"quiet\">Driver {}, {} timer, {} cache.{}</p>\n", stored.driver, stored.timer,
              stored.cache,
              has_counters ? Html() : html(" No counters are stored; <code>--counters</code> reads them."));
}

}  // namespace autotune::page
