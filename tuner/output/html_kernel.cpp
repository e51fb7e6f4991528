#include <algorithm>
#include <map>
#include <utility>

#include "core/architectures.hpp"
#include "core/occupancy.hpp"
#include "output/svg_figures.hpp"
#include "output/terminal.hpp"

namespace autotune::page {
namespace {

constexpr std::size_t most_tabs = 12;
constexpr std::size_t most_rows = 100;

/// Radio buttons choose the panel, so that the page needs no script.
Html tabs(const std::vector<Size>& sizes, const std::string& id, bool is_cooperative) {
  std::vector<Size> tried;
  std::ranges::copy_if(sizes, std::back_inserter(tried),
                       [](const Size& size) { return size.trials != nullptr; });
  if (tried.empty()) return {};
  const std::vector<Size> shown = spread(tried, most_tabs);
  Html all = html("<h3>Trials at {} =</h3>\n", variables_text(shown.front().values));
  for (std::size_t i = 0; i < shown.size(); ++i) {
    all += html(R"(<input type="radio" name="{0}" id="{0}-{1}"{2}><label for="{0}-{1}">{3}</label>
<div class="panel">
{4}</div>
)",
                id, i, i + 1 == shown.size() ? " checked" : "", size_text(shown[i].values),
                trials_panel(shown[i], is_cooperative));
  }
  return html("<div class=\"tabs\">\n{}</div>\n{}", all,
              shown.size() < tried.size()
                  ? remark(html("The trials of {} of {} sizes are shown.", shown.size(), tried.size()))
                  : Html());
}

Html winners(const Kernel& kernel, const std::vector<Size>& sizes) {
  const std::optional<Gpu> gpu = describe_architecture(kernel.gpu.compute_capability);
  std::vector<Cells> rows{{variables_text(sizes.front().values), "config", "time", "noise", "baseline",
                           "speed-up", "occupancy", "serves"}};
  for (const Size& size : spread(sizes, most_rows)) {
    if (size.result == nullptr) continue;
    Html name = size_text(size.values);
    const auto add = [&](const Html& config, const Fallback& launch, const Timing& timing,
                         bool valid_at_other_sizes) {
      rows.push_back(
          {std::exchange(name, {}), config, time_text(timing.time_us), percent_text(timing.noise, 1),
           time_text(size.baseline_us), speed_up_text(size.baseline_us / timing.time_us),
           gpu ? percent_text(warp_fraction(*gpu, launch.config.block, launch.blocks_per_sm)) : "–",
           valid_at_other_sizes ? "nearby sizes too" : "this size alone"});
    };
    if (size.result->winners.empty())
      add(html("<span class=\"quiet\">the baseline</span>"), kernel.profile->baseline, size.result->baseline,
          true);
    for (const Winner& winner : size.result->winners)
      add(config_text(winner.config), {winner.config, winner.blocks_per_sm}, winner.timing,
          winner.valid_at_other_sizes);
  }
  if (rows.size() == 1) return {};
  const auto has_several = [](const SizeResult& result) { return result.winners.size() > 1; };
  return html(
      "<h3>Winners in the profile</h3>\n{}{}{}", table("lwrrrrrl", rows),
      std::ranges::any_of(kernel.profile->sizes, has_several)
          ? html("<p class=\"quiet\">A size's further rows serve launch sites whose template arguments or "
                 "macros are fixed.</p>\n")
          : Html(),
      sizes.size() > most_rows ? remark(html("{} of {} sizes are shown.", most_rows, sizes.size())) : Html());
}

}  // namespace

double Size::extent() const {
  double product = 1;
  for (const NamedValue& variable : values) product *= static_cast<double>(variable.value);
  return product;
}

std::vector<Size> sizes_of(const Kernel& kernel) {
  std::vector<Size> sizes;
  if (kernel.profile) {
    for (const SizeResult& result : kernel.profile->sizes) {
      const Winner best = result.winners.empty()
                              ? Winner{kernel.profile->baseline.config, 0, 0, result.baseline}
                              : result.winners.front();
      sizes.push_back(
          {result.size, &result, nullptr, best.config, best.timing.time_us, result.baseline.time_us});
    }
  }
  const auto sorted = [](Values values) {
    std::ranges::sort(values);
    return values;
  };
  std::map<Values, std::size_t> places;
  for (std::size_t i = 0; i < sizes.size(); ++i) places.emplace(sorted(sizes[i].values), i);
  for (const StoredTrials& stored : kernel.trials) {
    const SizeReport& report = stored.report;
    if (const auto [place, is_new] = places.try_emplace(sorted(report.size), sizes.size()); !is_new) {
      sizes[place->second].trials = &stored;
      continue;
    }
    const Trial& best = report.trials[report.best];
    sizes.push_back({report.size, nullptr, &stored, best.launch.config, best.time_us(),
                     report.trials[report.baseline].time_us()});
  }
  std::ranges::stable_sort(sizes, {}, &Size::extent);
  return sizes;
}

Html kernel_section(const Kernel& kernel, const std::string& id, double copy_gb_per_s) {
  const std::vector<Size> sizes = sizes_of(kernel);
  Html facts = describe(kernel.gpu);
  Html plots = speed_up_by_size(sizes) + bandwidth_by_size(sizes, copy_gb_per_s);
  if (const auto& entry = kernel.profile) {
    facts += html(" · {} · baseline: {}", entry->build.compiler, config_text(entry->baseline.config));
  }
  // No lookup gives the results of a capture.
  if (const auto& entry = kernel.profile; entry && entry->build.compiler != captured_compiler) {
    plots += html(R"(<figure class="rest"><h4>Lines to paste</h4>
{}<figcaption><code>kernel</code> and <code>args...</code> are yours, as is the order of template arguments.</figcaption></figure>
)",
                  lookup_lines(kernel.name, *entry));
  }
  Html body = html("<div class=\"plots\">\n{}</div>\n", plots) +
              tabs(sizes, id, kernel.profile && kernel.profile->rule.cooperative);
  if (!sizes.empty()) body += winners(kernel, sizes);
  if (const auto untried = static_cast<std::size_t>(std::ranges::count(sizes, nullptr, &Size::trials));
      untried > 0)
    body += html("<p class=\"quiet\">No trials are stored for {}; tuning again stores them.</p>\n",
                 untried == sizes.size() ? "this kernel" : count_text(untried, "size"));
  if (const auto& earlier = kernel.earlier_builds; !earlier.empty()) {
    body += html(
        "<p class=\"quiet\">The profile also keeps {}. <code>autotune report --build {}</code> shows the "
        "latest of those.</p>\n",
        count_text(earlier.size(), "earlier build"), earlier.front());
  }
  return html("<section id=\"{}\">\n<header><h2>{}</h2><p>{}</p></header>\n{}</section>\n", id, kernel.name,
              facts, body);
}

}  // namespace autotune::page
