#include "gpu/counters_metrics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string_view>

namespace autotune::device {
namespace {

struct Figure {
  std::string_view metric;
  std::optional<double> Counters::* member;
  double unit;
};

// These are the metrics that Nsight Compute shows under the same headings.
constexpr std::array<Figure, 6> figures{{
    {"sm__warps_active.avg.pct_of_peak_sustained_active", &Counters::achieved_occupancy, 100},
    {"dram__bytes.sum.per_second", &Counters::dram_gb_per_s, 1e9},
    {"dram__throughput.avg.pct_of_peak_sustained_elapsed", &Counters::dram_share, 100},
    {"lts__t_bytes.sum.per_second", &Counters::l2_gb_per_s, 1e9},
    {"lts__throughput.avg.pct_of_peak_sustained_elapsed", &Counters::l2_share, 100},
    {"sm__throughput.avg.pct_of_peak_sustained_elapsed", &Counters::sm_share, 100},
}};

constexpr std::size_t most_stalls = 3;
constexpr double least_stall_share = 0.05;

std::string_view base_of(std::string_view metric) { return metric.substr(0, metric.find('.')); }

/// Returns an empty view for a metric that is not a stall. The reasons vary by chip, so there is no list.
std::string_view stall_reason(std::string_view base) {
  constexpr std::string_view prefix = "smsp__warp_issue_stalled_";
  constexpr std::string_view suffix = "_per_warp_active";
  if (!base.starts_with(prefix)) return {};
  base.remove_prefix(prefix.size());
  if (!base.ends_with(suffix)) return {};
  base.remove_suffix(suffix.size());
  // "long_scoreboard_pipe_l1tex" is a part of "long_scoreboard", and a selected warp is not waiting.
  const bool is_part = base.find("_pipe_") != std::string_view::npos && !base.ends_with("_pipe_throttle");
  return is_part || base == "selected" ? std::string_view() : base;
}

}  // namespace

std::vector<std::string> wanted_metrics(const std::set<std::string>& base_metrics) {
  std::vector<std::string> metrics;
  for (const Figure& figure : figures) {
    if (base_metrics.contains(std::string(base_of(figure.metric)))) metrics.emplace_back(figure.metric);
  }
  for (const std::string& base : base_metrics) {
    if (!stall_reason(base).empty()) metrics.push_back(base + ".ratio");
  }
  return metrics;
}

Counters counters_of(const std::map<std::string, double>& values) {
  Counters counters;
  for (const auto& [metric, value] : values) {
    if (!std::isfinite(value) || value < 0) continue;
    for (const Figure& figure : figures) {
      if (figure.metric == metric) counters.*figure.member = value / figure.unit;
    }
    const std::string_view reason = stall_reason(base_of(metric));
    if (!reason.empty() && value >= least_stall_share)
      counters.stalls.push_back({std::string(reason), value});
  }
  std::ranges::stable_sort(counters.stalls, std::greater{}, &Stall::share);
  counters.stalls.resize(std::min(counters.stalls.size(), most_stalls));
  return counters;
}

}  // namespace autotune::device
