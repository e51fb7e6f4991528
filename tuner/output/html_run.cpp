#include <algorithm>

#include "output/explanation.hpp"
#include "output/svg_figures.hpp"

namespace autotune::page {
namespace {

constexpr std::size_t most_kernels = 40;
constexpr std::size_t most_details = 12;
constexpr std::size_t most_remarks = 8;

Html name_of(const ObservedKernel& kernel, std::size_t bytes) {
  return html("<code>{}</code>", shortened(kernel.name.empty() ? kernel.symbol : kernel.name, bytes));
}

Html verdict_of(const ObservedKernel& kernel) {
  if (!kernel.tuning && !kernel.library.empty())
    return html("<span class=\"quiet\">in {}</span>", shortened(kernel.library, 30));
  if (!kernel.tuning) return html("<span class=\"quiet\">not tried</span>");
  const Retuning& tuning = *kernel.tuning;
  return tuning.best ? html("<b>{}</b> faster", speed_up_text(tuning.speedup())) : to_string(tuning.verdict);
}

Cells row_of(const Observation& run, const ObservedKernel& kernel) {
  const double share = run.share(kernel.total_us);
  Cells cells{name_of(kernel, 80), meter(share, percent_text(share, 1)), time_text(kernel.total_us),
              count_text(static_cast<double>(kernel.launches))};
  if (kernel.shapes.empty()) {
    cells.insert(cells.end(), {"no launch ran", "", ""});
  } else {
    const ObservedShape& costliest = kernel.shapes.front();
    cells.insert(cells.end(), {html("<code>{}</code>", to_string(costliest.shape)),
                               time_text(costliest.mean_us()), percent_text(costliest.occupancy.fraction)});
  }
  cells.push_back(verdict_of(kernel));
  return cells;
}

Html retuning(const Retuning& tuning, const GpuModel& gpu) {
  // These trials can share a block and differ in the grid alone.
  const Html rejected =
      rejections(tuning.trials, [](const Launch& launch) { return to_string(shape_of(launch)); });
  Html notes;
  if (!tuning.site.empty())
    notes += remark(html("The launch is at <code>{}</code>.", shortened(tuning.site, 200)));
  if (!tuning.evidence.empty()) notes += remark(html("It is {}.", shortened(tuning.evidence, 500)));
  for (std::size_t i = 0; i < std::min(most_remarks, tuning.needs.size()); ++i)
    notes += remark(html("{} {}", badge("bad", "needs"), shortened(tuning.needs[i], 500)));
  if (!tuning.best) {
    return remark(html("{} {}", badge("plain", to_string(tuning.verdict)), shortened(tuning.reason, 500))) +
           notes + rejected;
  }
  const Trial& best = tuning.trials[*tuning.best];
  notes += remark(html("It is most likely faster because {}.", why_it_wins(best, tuning.baseline(), gpu)));
  const SizeReport report{.trials = tuning.trials, .best = *tuning.best};
  return html(R"(<div class="plots">
{}{}<figure class="rest"><h4>The line to paste, for this launch's size</h4>
{}<figcaption>{} in place of {} with <code>{}</code>; {}.</figcaption></figure>
</div>
{})",
              time_by_block(report), occupancy_by_block(report) + time_by_resources(report),
              launch_lines(best), time_text(best.time_us()), time_text(tuning.baseline().time_us()),
              to_string(shape_of(tuning.baseline().launch)), shortened(tuning.reason, 500), notes + rejected);
}

Html details(const ObservedKernel& kernel) {
  Html all;
  for (std::size_t i = 0; i < std::min(most_remarks, kernel.findings.size()); ++i) {
    const auto& [kind, text] = kernel.findings[i];
    all += remark(html("{} {}", badge("bad", shortened(kind, 30)), shortened(text, 500)));
  }
  if (kernel.tuning) all += retuning(*kernel.tuning, kernel.gpu);
  return all.empty() ? all : html("<h3>{}</h3>\n{}", name_of(kernel, 240), all);
}

}  // namespace

Html run_section(const Observation& run) {
  Html body;
  for (std::size_t i = 0; i < std::min(most_remarks, run.warnings.size()); ++i)
    body += remark(shortened(run.warnings[i], 500));

  std::vector<Cells> rows{{"kernel", "share of kernel time", "total", "launches", "costliest shape",
                           "its mean", "occupancy", "other shapes"}};
  std::vector<Html> explained;
  for (const ObservedKernel& kernel : run.kernels) {
    if (rows.size() <= most_kernels) rows.push_back(row_of(run, kernel));
    if (Html more = explained.size() < most_details ? details(kernel) : Html(); !more.empty())
      explained.push_back(std::move(more));
  }
  body += run.kernels.empty() ? remark("It launched no kernel.") : table("wlrrlrrl", rows);
  if (run.kernels.size() > most_kernels)
    body += remark(html("The costliest {} of {} kernels are shown.", most_kernels, run.kernels.size()));
  for (const Html& more : explained) body += more;
  if (explained.size() == most_details)
    body += remark(html("Findings are shown for {} kernels at most.", most_details));

  return html(R"(<section>
<header><h2>{} {}</h2><p>{}{} in {} · exit status {}</p></header>
{}</section>
)",
              shortened(run.program, 200), badge("plain", "autotune run"),
              run.kernels.empty() ? Html() : html("{} · ", run.kernels.front().gpu.name),
              time_text(run.total_us()), count_text(run.kernels.size(), "kernel"), run.exit_status, body);
}

}  // namespace autotune::page
