#include <algorithm>

#include "output/html_sections.hpp"

namespace autotune::page {
namespace {

using Counter = std::optional<double> Counters::*;

Html share_cell(const std::optional<Counters>& counters, Counter share, Counter rate) {
  if (!counters) return "–";
  const std::optional<double> fraction = (*counters).*share;
  const std::optional<double> gb_per_s = rate != nullptr ? (*counters).*rate : std::nullopt;
  if (!fraction && !gb_per_s) return "–";
  return (fraction ? meter(*fraction, percent_text(*fraction)) : Html()) +
         (gb_per_s ? html(" <span class=\"quiet\">{} GB/s</span>", count_text(*gb_per_s)) : Html());
}

/// Only the main stalls are stored, so a missing one is small, and not zero.
Html stall_cell(const std::optional<Counters>& counters, const std::string& reason) {
  if (!counters) return "–";
  const auto stall = std::ranges::find(counters->stalls, reason, &Stall::reason);
  return stall == counters->stalls.end() ? Html("–") : meter(stall->share, percent_text(stall->share));
}

}  // namespace

Html counters_table(const SizeReport& report) {
  if (!report.best_counters && !report.baseline_counters) return {};
  std::vector<Cells> rows{{"", "best", "baseline"}};
  const auto add = [&](const char* name, Counter share, Counter rate = nullptr) {
    rows.push_back({name, share_cell(report.best_counters, share, rate),
                    share_cell(report.baseline_counters, share, rate)});
  };
  add("Achieved occupancy", &Counters::achieved_occupancy);
  add("SM throughput, of the peak", &Counters::sm_share);
  add("DRAM throughput, of the peak", &Counters::dram_share, &Counters::dram_gb_per_s);
  add("L2 throughput, of the peak", &Counters::l2_share, &Counters::l2_gb_per_s);

  constexpr std::size_t most_stalls = 8;
  std::vector<std::string> reasons;
  for (const auto* counters : {&report.best_counters, &report.baseline_counters}) {
    for (const Stall& stall : counters->value_or(Counters()).stalls) {
      if (reasons.size() < most_stalls && std::ranges::count(reasons, stall.reason) == 0)
        reasons.push_back(stall.reason);
    }
  }
  for (const std::string& reason : reasons) {
    rows.push_back({html("Stalled on <code>{}</code>", shortened(reason, 60)),
                    stall_cell(report.best_counters, reason), stall_cell(report.baseline_counters, reason)});
  }
  return html("<h3>Hardware counters {}</h3>\n<div class=\"counters\">{}</div>\n",
              badge("plain", "read apart from the timing"), table("lll", rows));
}

}  // namespace autotune::page
