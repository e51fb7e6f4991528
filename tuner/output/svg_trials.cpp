#include <algorithm>
#include <bit>
#include <functional>
#include <map>

#include "output/svg_figures.hpp"

namespace autotune::page {
namespace {

using Placement = std::function<Xy(const Trial&)>;

double threads_of(const Trial& trial) { return static_cast<double>(trial.launch.config.block.volume()); }

/// The fastest timed trial of each block size, smallest block first.
std::vector<const Trial*> fastest_by_block(const SizeReport& report) {
  std::map<double, const Trial*> by_threads;
  for (const Trial& trial : report.trials) {
    if (!trial.timing) continue;
    const Trial*& fastest = by_threads[threads_of(trial)];
    if (fastest == nullptr || trial.time_us() < fastest->time_us()) fastest = &trial;
  }
  std::vector<const Trial*> trials;
  trials.reserve(by_threads.size());
  for (const auto& [threads, trial] : by_threads) trials.push_back(trial);
  return trials;
}

std::vector<double> sorted_times(const SizeReport& report) {
  std::vector<double> times;
  for (const Trial& trial : report.trials) {
    if (trial.timing) times.push_back(trial.time_us());
  }
  std::ranges::sort(times);
  return times;
}

Axis block_axis(const std::vector<const Trial*>& blocks) {
  const bool are_powers = std::ranges::all_of(
      blocks, [](const Trial* trial) { return std::has_single_bit(trial->launch.config.block.volume()); });
  if (are_powers)
    return binary_axis("block size (threads, log scale)", threads_of(*blocks.front()),
                       threads_of(*blocks.back()));
  return stepped_axis("block size (threads)", max_threads_per_block + warp_size, 256);
}

void mark_notables(Plot& plot, const SizeReport& report, const Placement& place) {
  struct Notable {
    std::optional<std::size_t> index;
    Role role;
    const char* name;
  };
  // The best config has the largest mark and is drawn first, so that it shows around another on the same
  // spot.
  for (const auto& [index, role, name] :
       {Notable{report.best, Role::best, "best"}, Notable{report.baseline, Role::baseline, "baseline"},
        Notable{report.suggested, Role::suggested, "occupancy API"}}) {
    if (!index || !report.trials[*index].timing) continue;
    plot.mark(place(report.trials[*index]), role, tip_of(report.trials[*index]));
    plot.explain(role, name);
  }
}

Plot by_block(const SizeReport& report, Axis y, const Placement& place) {
  constexpr std::size_t most_marks = 32;
  const std::vector<const Trial*> fastest = fastest_by_block(report);
  Plot plot(block_axis(fastest), std::move(y));
  std::vector<Xy> all;
  for (const Trial& trial : report.trials) {
    if (trial.timing) all.push_back(place(trial));
  }
  std::vector<Xy> frontier(fastest.size());
  std::ranges::transform(fastest, frontier.begin(), [&](const Trial* trial) { return place(*trial); });
  plot.dots(all);
  plot.line(frontier);
  for (const Trial* trial : spread(fastest, most_marks))
    plot.mark(place(*trial), Role::curve, tip_of(*trial));
  mark_notables(plot, report, place);
  plot.explain(Role::curve, "fastest of its size");
  return plot;
}

}  // namespace

std::string tip_of(const Trial& trial) {
  return fmt::format("{}: {}", config_text(trial.launch.config),
                     trial.timing ? time_text(trial.time_us()) : std::string(to_string(trial.status)));
}

Html time_by_block(const SizeReport& report) {
  const std::vector<double> times = sorted_times(report);
  if (times.empty()) return {};
  return by_block(report, time_axis(times.front(), times.back()),
                  [](const Trial& trial) { return Xy{threads_of(trial), trial.time_us()}; })
      .figure("Time against block size");
}

Html occupancy_by_block(const SizeReport& report) {
  if (fastest_by_block(report).empty()) return {};
  return by_block(report, occupancy_axis(),
                  [](const Trial& trial) { return Xy{threads_of(trial), 100 * trial.occupancy.fraction}; })
      .figure("Theoretical occupancy of the same configs");
}

Html time_by_resources(const SizeReport& report) {
  std::vector<Trial> timed = report.trials;
  std::erase_if(timed, [](const Trial& trial) { return !trial.timing; });
  if (timed.empty()) return {};
  const auto registers_of = [](const Trial& trial) { return static_cast<double>(trial.resources.registers); };
  const auto [fewest, most] = std::ranges::minmax(timed, {}, registers_of);
  if (registers_of(fewest) == registers_of(most)) return {};
  const std::vector<double> times = sorted_times(report);
  const auto scatter = [&](Axis x, const std::function<double(const Trial&)>& x_of, std::string_view title) {
    Plot plot(std::move(x), time_axis(times.front(), times.back()));
    const Placement place = [&](const Trial& trial) { return Xy{x_of(trial), trial.time_us()}; };
    std::vector<Xy> all(timed.size());
    std::ranges::transform(timed, all.begin(), place);
    plot.dots(all);
    mark_notables(plot, report, place);
    return plot.figure(title);
  };
  return scatter(linear_axis("registers a thread", 0, 1.1 * registers_of(most)), registers_of,
                 "Time against registers") +
         scatter(
             occupancy_axis(), [](const Trial& trial) { return 100 * trial.occupancy.fraction; },
             "Time against occupancy");
}

Plot ranking_plot(const std::vector<double>& times_us) {
  std::vector<Xy> curve;
  curve.reserve(times_us.size());
  for (const double time_us : times_us) curve.push_back({static_cast<double>(curve.size() + 1), time_us});
  Plot plot(linear_axis("rank (configs, fastest first)", 0, std::max(5.0, curve.back().x)),
            time_axis(times_us.front(), times_us.back()));
  plot.line(curve);
  return plot;
}

Html ranking(const SizeReport& report) {
  const std::vector<double> times = sorted_times(report);
  if (times.empty()) return {};
  Plot plot = ranking_plot(times);
  mark_notables(plot, report, [&](const Trial& trial) {
    const auto faster = std::ranges::lower_bound(times, trial.time_us()) - times.begin();
    return Xy{static_cast<double>(faster + 1), trial.time_us()};
  });
  return plot.figure("Every timed config");
}

}  // namespace autotune::page
