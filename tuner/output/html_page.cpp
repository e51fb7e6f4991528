#include "output/html_page.hpp"

#include <algorithm>
#include <cmath>

#include "output/html_sections.hpp"
#include "output/html_style.hpp"
#include "output/terminal.hpp"

namespace autotune::page {
namespace {

std::string id_of(std::size_t kernel) { return fmt::format("kernel{}", kernel); }

std::vector<GpuModel> gpus_of(const std::vector<Kernel>& kernels) {
  std::vector<GpuModel> gpus;
  for (const Kernel& kernel : kernels) {
    if (std::ranges::find(gpus, kernel.gpu) == gpus.end()) gpus.push_back(kernel.gpu);
  }
  return gpus;
}

/// Returns the best copy bandwidth measured on this GPU, for kernels whose sizes were too small to measure
/// it.
double copy_gb_per_s(const std::vector<Kernel>& kernels, const GpuModel& gpu) {
  double fastest = 0;
  for (const Kernel& kernel : kernels) {
    for (const StoredTrials& stored : kernel.trials) {
      if (kernel.gpu == gpu) fastest = std::max(fastest, stored.report.copy_gb_per_s);
    }
  }
  return fastest;
}

Html overview(const std::vector<Kernel>& kernels, const GpuModel& gpu) {
  std::vector<std::pair<std::size_t, Size>> peaks;
  double highest = 2;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const std::vector<Size> sizes = sizes_of(kernels[i]);
    if (!(kernels[i].gpu == gpu) || sizes.empty()) continue;
    peaks.emplace_back(i, std::ranges::max(sizes, {}, &Size::speed_up));
    highest = std::max(highest, peaks.back().second.speed_up());
  }
  std::vector<Cells> rows{{"kernel", "largest speed-up (log scale)", "at size", "config", "time", "baseline",
                           "smallest speed-up"}};
  for (const auto& [i, peak] : peaks) {
    rows.push_back({html("<a href=\"#{}\">{}</a>", id_of(i), shortened(kernels[i].name, 60)),
                    meter(std::log(peak.speed_up()) / std::log(highest), speed_up_text(peak.speed_up())),
                    size_text(peak.values), config_text(peak.best), time_text(peak.best_us),
                    time_text(peak.baseline_us),
                    speed_up_text(std::ranges::min(sizes_of(kernels[i]), {}, &Size::speed_up).speed_up())});
  }
  return html("<section>\n<header><h2>{}</h2><p>{}</p></header>\n{}</section>\n", describe(gpu),
              count_text(peaks.size(), "kernel"), table("llrwrrr", rows));
}

Html summary(const Contents& contents) {
  std::size_t trials = 0;
  for (const Kernel& kernel : contents.kernels) {
    for (const StoredTrials& stored : kernel.trials) trials += stored.report.trials.size();
  }
  Html text = html("Version {}", AUTOTUNE_VERSION);
  if (trials > 0) text += html(" · {}", count_text(trials, "trial"));
  if (!contents.runs.empty())
    text += html(" · <a href=\"#runs\">{}</a>", count_text(contents.runs.size(), "program run"));
  if (!contents.imported.empty())
    text += html(" · <a href=\"#imported\">{}</a>", count_text(contents.imported.size(), "imported space"));
  return text;
}

Html notes(const Contents& contents) {
  constexpr std::size_t most = 20;
  Html all;
  for (std::size_t i = 0; i < std::min(most, contents.notes.size()); ++i)
    all += remark(shortened(contents.notes[i], 500));
  if (contents.notes.size() > most)
    all += remark(html("And {} more warnings.", contents.notes.size() - most));
  const auto has_trials = [](const Kernel& kernel) { return !kernel.trials.empty(); };
  if (!contents.kernels.empty() && std::ranges::none_of(contents.kernels, has_trials)) {
    all += remark(html(
        "Only winners are stored. The plots of time, occupancy and bandwidth, the counters and the rejected "
        "configs need the trials, which <code>autotune tune</code> stores when it runs on a GPU."));
  }
  return all;
}

}  // namespace

std::string render(const Contents& contents) {
  const std::vector<Kernel>& kernels = contents.kernels;
  Html body = notes(contents);
  for (const GpuModel& gpu : gpus_of(kernels)) {
    if (kernels.size() > 1) body += overview(kernels, gpu);
  }
  double copy_speed = 0;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (i == 0 || !(kernels[i].gpu == kernels[i - 1].gpu))
      copy_speed = copy_gb_per_s(kernels, kernels[i].gpu);
    body += kernel_section(kernels[i], id_of(i), copy_speed);
  }
  Html runs;
  for (const Observation& run : contents.runs) runs += run_section(run);
  if (!runs.empty()) body += html("<div id=\"runs\">\n{}</div>\n", runs);
  Html imported;
  for (const ImportedTrials& space : contents.imported) imported += imported_section(space);
  if (!imported.empty()) body += html("<div id=\"imported\">\n{}</div>\n", imported);

  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>autotune report</title>
<style>{}</style>
</head>
<body>
<header><h1>autotune report</h1><p>{}</p></header>
{}</body>
</html>
)",
                     style_sheet, summary(contents).source(), body.source());
}

}  // namespace autotune::page
