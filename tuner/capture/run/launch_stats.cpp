#include "capture/run/launch_stats.hpp"

#include <algorithm>

#include "analysis/symbol_names.hpp"
#include "core/occupancy.hpp"
#include "core/random_bits.hpp"
#include "support/errors.hpp"

namespace autotune {
namespace {

constexpr std::string_view other_kernels = "(other kernels)";

Occupancy occupancy_in(const Gpu& gpu, const LaunchStats::Record& record) try {
  return occupancy_of(gpu, record.resources, record.shape.block, record.shape.shared_bytes);
} catch (const Unavailable&) {
  return {};  // a GPU newer than our toolkit still has its times
}

}  // namespace

ObservedKernel& LaunchStats::kernel(const GpuModel& gpu, std::string_view symbol) {
  std::vector<ObservedKernel>& kernels = observation_.kernels;
  for (auto [place, end] = places_.equal_range(symbol); place != end; ++place) {
    if (kernels[place->second].gpu == gpu) return kernels[place->second];
  }
  if (kernels.size() >= max_kernels && symbol != other_kernels) return kernel(gpu, other_kernels);
  const std::string& kept = places_.emplace(symbol, kernels.size())->first;
  return kernels.emplace_back(ObservedKernel{kept, demangle(kept), gpu});
}

void LaunchStats::count(const Gpu& gpu, const Record& record) {
  ObservedKernel& counted = kernel(gpu.model, record.symbol);
  counted.registers = record.resources.registers;
  counted.static_shared_bytes = record.resources.static_shared_bytes;
  counted.launches += 1;
  counted.graph_launches += record.from_graph ? 1 : 0;
  counted.total_us += record.time_us;

  std::vector<ObservedShape>& shapes = counted.shapes;
  auto shape = std::ranges::find(shapes, record.shape, &ObservedShape::shape);
  if (shape == shapes.end()) {
    // The cheapest always gives way, so that a shape that comes late and often can still gather its cost.
    if (shapes.size() == max_shapes)
      shapes.erase(std::ranges::min_element(shapes, {}, &ObservedShape::total_us));
    shape = shapes.insert(shapes.end(), {record.shape, 0, 0, occupancy_in(gpu, record)});
  }
  shape->launches += 1;
  shape->total_us += record.time_us;
}

std::vector<LaunchStats::Tally>& LaunchStats::tallies_of(const GpuModel& gpu, std::string_view symbol) {
  const ObservedKernel& counted = kernel(gpu, symbol);
  return tallies_[static_cast<std::size_t>(&counted - observation_.kernels.data())];
}

bool LaunchStats::needs_timing(const GpuModel& gpu, std::string_view symbol, const Shape& shape) {
  std::vector<Tally>& tallies = tallies_of(gpu, symbol);
  auto tally = std::ranges::find(tallies, shape, &Tally::shape);
  if (tally == tallies.end() && tallies.size() == max_shapes) return true;
  if (tally == tallies.end()) tally = tallies.insert(tally, {shape});
  ++tally->asked;
  return tally->asked <= always_timed || random_bits(tally->asked, 0) % 16 == 0;
}

void LaunchStats::count_untimed(const GpuModel& gpu, std::string_view symbol, const Shape& shape) {
  ++std::ranges::find(tallies_of(gpu, symbol), shape, &Tally::shape)->untimed;
}

Observation LaunchStats::observation() const {
  Observation all = observation_;
  for (const auto& [place, tallies] : tallies_) {
    ObservedKernel& counted = all.kernels[place];
    const double kernel_mean_us =
        counted.total_us / static_cast<double>(std::max<std::int64_t>(counted.launches, 1));
    for (const Tally& tally : tallies) {
      const auto shape = std::ranges::find(counted.shapes, tally.shape, &ObservedShape::shape);
      const bool is_kept = shape != counted.shapes.end();
      const double time_us =
          static_cast<double>(tally.untimed) * (is_kept ? shape->mean_us() : kernel_mean_us);
      counted.launches += tally.untimed;
      counted.untimed_launches += tally.untimed;
      counted.total_us += time_us;
      if (!is_kept) continue;
      shape->launches += tally.untimed;
      shape->total_us += time_us;
    }
  }
  return all;
}

bool LaunchStats::note(const GpuModel& gpu, std::string_view symbol, Finding finding) {
  std::vector<Finding>& findings = kernel(gpu, symbol).findings;
  if (findings.size() == max_findings || std::ranges::count(findings, finding) > 0) return false;
  findings.push_back(std::move(finding));
  return true;
}

bool LaunchStats::warn(std::string text) {
  std::vector<std::string>& warnings = observation_.warnings;
  if (warnings.size() == max_findings || std::ranges::count(warnings, text) > 0) return false;
  warnings.push_back(std::move(text));
  return true;
}

}  // namespace autotune
