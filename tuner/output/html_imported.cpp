#include <algorithm>
#include <map>

#include "output/svg_figures.hpp"

namespace autotune::page {
namespace {

using Config = std::pair<const RecordedConfig, Record>;

/// A column for each of the fastest configs, and a row for each parameter that has a choice.
Html fastest_table(const RecordedSpace& space, const std::vector<const Config*>& timed) {
  constexpr std::size_t most_parameters = 40;
  const std::size_t count = std::min<std::size_t>(timed.size(), 5);
  std::vector<Cells> rows{{"rank"}, {"time"}};
  for (std::size_t rank = 0; rank < count; ++rank) {
    rows[0].emplace_back(std::to_string(rank + 1));
    rows[1].push_back(html("<b>{}</b>", time_text(timed[rank]->second.time_us)));
  }
  for (std::size_t i = 0; i < space.parameters.size(); ++i) {
    const RecordedParameter& parameter = space.parameters[i];
    if (parameter.values.size() < 2) continue;
    if (rows.size() == most_parameters + 2) {
      rows.push_back({"and more parameters"});
      break;
    }
    Cells& row = rows.emplace_back(Cells{shortened(parameter.name, 60)});
    for (std::size_t rank = 0; rank < count; ++rank)
      row.emplace_back(shortened(parameter.values.at(timed[rank]->first.at(i)), 40));
  }
  return html("<figure class=\"rest\"><h4>The fastest configs</h4>\n{}</figure>\n", table("lrrrrr", rows));
}

}  // namespace

Html imported_section(const ImportedTrials& imported) {
  const RecordedSpace& space = imported.space;
  std::vector<const Config*> timed;
  std::map<Status, std::size_t> failures;
  for (const Config& config : space.records) {
    if (config.second.status == Status::ok) {
      timed.push_back(&config);
    } else {
      ++failures[config.second.status];
    }
  }
  std::ranges::stable_sort(timed, {}, [](const Config* config) { return config->second.time_us; });
  std::vector<double> times(timed.size());
  std::ranges::transform(timed, times.begin(), [](const Config* config) { return config->second.time_us; });

  Html outcomes = count_text(static_cast<double>(timed.size())) + " timed";
  for (const auto& [status, count] : failures)
    outcomes += html(", {} {}", count_text(static_cast<double>(count)), to_string(status));
  Html tiles = tile("Configs", count_text(static_cast<double>(space.records.size())), outcomes);
  Html plots;
  if (!times.empty()) {
    const double median = times[times.size() / 2];
    const auto near = std::ranges::upper_bound(times, 1.05 * times.front()) - times.begin();
    tiles += tile("Fastest time", time_text(times.front()), "as the other tuner recorded it");
    tiles += tile("Median time", time_text(median), speed_up_text(median / times.front()) + " the fastest");
    tiles += tile("Within 5% of the fastest", count_text(static_cast<double>(near)),
                  near == 1 ? "config" : "configs");
    Plot plot = ranking_plot(times);
    plot.mark({1, times.front()}, Role::best, time_text(times.front()));
    plots = plot.figure("Every timed config, as imported") + fastest_table(space, timed);
  }
  return html(R"(<section>
<header><h2>{} {}</h2><p>{} · from {} · autotune has not measured these times or checked the outputs</p></header>
<div class="tiles">
{}</div>
<div class="plots">
{}</div>
</section>
)",
              space.kernel.empty() ? "An unnamed kernel" : space.kernel, badge("bad", "imported, unverified"),
              space.device.empty() ? "An unnamed device" : space.device, imported.source, tiles, plots);
}

}  // namespace autotune::page
