#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "output/svg_figures.hpp"

namespace autotune::page {
namespace {

constexpr std::size_t most_sides = 32;
constexpr std::size_t most_labelled_sides = 11;

/// Shade N of the style sheet is for times up to bound N times the fastest. The last shade is for the rest.
constexpr std::array<double, 6> shade_bounds{1.03, 1.1, 1.25, 1.5, 2, 4};

/// The sides along one axis, each with a cell from its index to the next.
struct Sides {
  std::vector<unsigned> values;
  bool is_complete;

  explicit Sides(const std::set<unsigned>& all)
      : values(spread(std::vector(all.begin(), all.end()), most_sides)),
        is_complete(all.size() <= most_sides) {}

  [[nodiscard]] std::optional<double> index_of(unsigned side) const {
    const auto found = std::ranges::find(values, side);
    return found == values.end() ? std::nullopt : std::optional(static_cast<double>(found - values.begin()));
  }

  [[nodiscard]] Axis axis(const char* title) const {
    Axis axis{title, 0, static_cast<double>(values.size()), false, {}};
    const std::size_t stride = 1 + (values.size() - 1) / most_labelled_sides;
    for (std::size_t i = 0; i < values.size(); i += stride)
      axis.ticks.push_back({static_cast<double>(i) + 0.5, std::to_string(values[i])});
    return axis;
  }
};

Html scale() {
  Html shades;
  for (std::size_t shade = 0; shade < shade_bounds.size(); ++shade)
    shades += html("<i class=\"shade{}\">≤{:g}</i>", shade, shade_bounds.at(shade));
  return html(R"(<div class="scale">{}<i class="shade{}">more</i></div>)", shades, shade_bounds.size());
}

std::string ratio_text(double ratio, std::size_t columns) {
  const int decimals = (columns > 9 ? 1 : 2) - (ratio < 10 ? 0 : 1);
  return ratio < 100 ? fmt::format("{:.{}f}", ratio, decimals) : "99+";
}

}  // namespace

Html block_heat_map(const SizeReport& report) {
  std::map<std::pair<unsigned, unsigned>, const Trial*> cells;
  std::set<unsigned> widths;
  std::set<unsigned> heights;
  for (const Trial& trial : report.trials) {
    const Dims& block = trial.launch.config.block;
    const Trial*& fastest = cells[{block.x, block.y}];
    if (fastest == nullptr || trial.time_us() < fastest->time_us()) fastest = &trial;
    widths.insert(block.x);
    heights.insert(block.y);
  }
  if (heights == std::set{1U}) return {};

  const Sides columns(widths);
  const Sides rows(heights);
  const bool has_room = std::max(widths.size(), heights.size()) <= most_labelled_sides;
  const double fastest_us = std::ranges::min_element(report.trials, {}, &Trial::time_us)->time_us();
  Plot plot(columns.axis("block x (threads)"), rows.axis("block y (threads)"));
  plot.has_grid = false;
  for (const auto& [sides, trial] : cells) {
    const auto x = columns.index_of(sides.first);
    const auto y = rows.index_of(sides.second);
    if (!x || !y) continue;
    const double ratio = trial->time_us() / fastest_us;
    const std::string shade =
        trial->timing
            ? fmt::format("shade{}", std::ranges::lower_bound(shade_bounds, ratio) - shade_bounds.begin())
            : "rejected";
    plot.box({*x, *y}, {*x + 1, *y + 1}, "cell " + shade, has_room ? tip_of(*trial) : "");
    if (has_room)
      plot.label({*x + 0.5, *y + 0.5}, {0, 3.7}, "cell " + shade,
                 trial->timing ? ratio_text(ratio, widths.size()) : "×");
  }
  if (const Dims& best = report.trials[report.best].launch.config.block;
      columns.index_of(best.x) && rows.index_of(best.y)) {
    const Xy corner{*columns.index_of(best.x), *rows.index_of(best.y)};
    plot.box(corner, {corner.x + 1, corner.y + 1}, "outline", {});
  }
  plot.explain(scale());
  const bool has_grey = std::ranges::any_of(cells, [](const auto& cell) { return !cell.second->timing; });
  return plot.figure(
      "Block shapes: time over the fastest",
      html("Each shape's fastest config. The best is outlined.{}{}", has_grey ? " Grey was rejected." : "",
           columns.is_complete && rows.is_complete ? "" : " Some shapes are left out."));
}

}  // namespace autotune::page
