#include "observe/ledger.hpp"

#include <algorithm>

#include "compile/ptx.hpp"
#include "model/errors.hpp"
#include "occupancy/occupancy.hpp"

namespace autotune {
namespace {

constexpr std::string_view other_kernels = "(other kernels)";

Occupancy occupancy_in(const Gpu& gpu, const Ledger::Record& record) try {
  return occupancy_of(gpu, record.resources, record.shape.block, record.shape.shared_bytes);
} catch (const Unavailable&) {
  return {};  // a GPU newer than our toolkit still has its times
}

}  // namespace

ObservedKernel& Ledger::kernel(const GpuModel& gpu, std::string_view symbol) {
  std::vector<ObservedKernel>& kernels = observation_.kernels;
  for (auto [place, end] = places_.equal_range(symbol); place != end; ++place) {
    if (kernels[place->second].gpu == gpu) return kernels[place->second];
  }
  if (kernels.size() >= max_kernels && symbol != other_kernels) return kernel(gpu, other_kernels);
  const std::string& kept = places_.emplace(symbol, kernels.size())->first;
  return kernels.emplace_back(ObservedKernel{kept, demangle(kept), gpu});
}

void Ledger::count(const Gpu& gpu, const Record& record) {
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

bool Ledger::note(const GpuModel& gpu, std::string_view symbol, Finding finding) {
  std::vector<Finding>& findings = kernel(gpu, symbol).findings;
  if (findings.size() == max_findings || std::ranges::count(findings, finding) > 0) return false;
  findings.push_back(std::move(finding));
  return true;
}

bool Ledger::warn(std::string text) {
  std::vector<std::string>& warnings = observation_.warnings;
  if (warnings.size() == max_findings || std::ranges::count(warnings, text) > 0) return false;
  warnings.push_back(std::move(text));
  return true;
}

}  // namespace autotune
