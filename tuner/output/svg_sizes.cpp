#include <algorithm>
#include <cmath>

#include "output/svg_figures.hpp"

namespace autotune::page {

Html speed_up_by_size(const std::vector<Size>& sizes) {
  constexpr double label_width = 40;
  std::vector<Xy> curve;
  double highest = 1;
  for (const Size& size : sizes) {
    if (!std::isfinite(size.speed_up())) continue;
    curve.push_back({size.extent(), size.speed_up()});
    highest = std::max(highest, size.speed_up());
  }
  if (curve.empty()) return {};

  const Axis x = binary_axis(fmt::format("{} (log scale)", variables_text(sizes.front().values)),
                             curve.front().x, curve.back().x);
  Plot plot(x, linear_axis("speed-up (× the baseline)", 0, highest * 1.15));
  plot.line({{x.low, 1}, {x.high, 1}}, Role::baseline);
  plot.line(curve);
  std::vector<Xy> labelled;
  for (const Size& size : spread(sizes, 64)) {
    if (!std::isfinite(size.speed_up())) continue;
    const Xy value{size.extent(), size.speed_up()};
    plot.mark(value, Role::best, fmt::format("{}: {}", to_string(size.values), config_text(size.best)));
    const Xy at = plot.place(value);
    const auto is_close = [&](Xy other) {
      return std::abs(other.x - at.x) < label_width && std::abs(other.y - at.y) < 14;
    };
    if (std::ranges::any_of(labelled, is_close)) continue;
    plot.label(value, {0, -11}, "value", speed_up_text(value.y));
    labelled.push_back(at);
  }
  plot.explain(Role::best, "best");
  plot.explain(Role::baseline, "baseline");
  return plot.figure("Speed-up against problem size");
}

Html bandwidth_by_size(const std::vector<Size>& sizes, double copy_gb_per_s) {
  std::vector<const SizeReport*> reports;
  for (const Size& size : sizes) {
    if (size.trials == nullptr) continue;
    const SizeReport& report = size.trials->report;
    const double rate = gb_per_s(report, report.best);
    if (rate > 0 && std::isfinite(rate)) reports.push_back(&report);
  }
  if (reports.empty()) return {};
  reports = spread(reports, 12);

  // The smallest size is at the top. A few sizes do not stretch to fill the plot.
  const auto count = static_cast<double>(reports.size());
  const double margin = std::max(0.0, (4 - count) / 2);
  Axis y{variables_text(reports.front()->size), count + margin, -margin, false, {}};
  double highest = copy_gb_per_s;
  std::size_t longest = 0;
  for (const SizeReport* report : reports) {
    y.ticks.push_back({static_cast<double>(y.ticks.size()) + 0.5, shortened(size_text(report->size), 20)});
    longest = std::max(longest, y.ticks.back().label.size());
    highest = std::max(highest, gb_per_s(*report, report->best));
    if (report->copy_gb_per_s > 0) copy_gb_per_s = report->copy_gb_per_s;
  }

  Plot plot(linear_axis("effective bandwidth (GB/s)", 0, highest * 1.15), y,
            28 + 6.5 * static_cast<double>(longest));
  plot.has_grid = false;
  if (copy_gb_per_s > 0) plot.line({{copy_gb_per_s, y.low}, {copy_gb_per_s, y.high}}, Role::limit);
  double row = 0;
  for (const SizeReport* report : reports) {
    const double best = gb_per_s(*report, report->best);
    const double baseline = gb_per_s(*report, report->baseline);
    plot.box({0, row + 0.16}, {best, row + 0.58}, "bar best", fmt::format("best: {} GB/s", count_text(best)));
    plot.box({0, row + 0.62}, {baseline, row + 0.84}, "bar baseline",
             fmt::format("baseline: {} GB/s", count_text(baseline)));
    // A label that the limit's line would cross goes beyond it.
    const bool is_near_limit = best < copy_gb_per_s && best > copy_gb_per_s - highest / 5;
    plot.label({is_near_limit ? copy_gb_per_s : best, row + 0.37}, {5, 4}, "value start",
               copy_gb_per_s > 0 ? percent_text(best / copy_gb_per_s) : count_text(best));
    ++row;
  }
  plot.explain(Role::best, "best");
  plot.explain(Role::baseline, "baseline");
  if (copy_gb_per_s <= 0)
    return plot.figure("Bandwidth",
                       "The limit is not known: no size was large enough to time a copy beyond L2.");
  plot.explain(Role::limit, fmt::format("a copy: {} GB/s", count_text(copy_gb_per_s)));
  return plot.figure("Distance from the bandwidth limit",
                     "Each buffer counts once. L2 hits or pure reads can pass 100%.");
}

}  // namespace autotune::page
