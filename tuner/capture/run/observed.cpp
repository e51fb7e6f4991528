#include "capture/run/observed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace autotune {
namespace {

template <class T>
void add_new(std::vector<T>& items, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
}

void add_kernel(ObservedKernel& kernel, const ObservedKernel& other) {
  kernel.registers = std::max(kernel.registers, other.registers);
  kernel.static_shared_bytes = std::max(kernel.static_shared_bytes, other.static_shared_bytes);
  kernel.launches += other.launches;
  kernel.graph_launches += other.graph_launches;
  kernel.failed_launches += other.failed_launches;
  kernel.untimed_launches += other.untimed_launches;
  kernel.applied_launches += other.applied_launches;
  if (kernel.winners_file.empty()) kernel.winners_file = other.winners_file;
  kernel.total_us += other.total_us;
  for (const ObservedShape& shape : other.shapes) {
    const auto same = std::ranges::find(kernel.shapes, shape.shape, &ObservedShape::shape);
    if (same == kernel.shapes.end()) {
      kernel.shapes.push_back(shape);
    } else {
      same->launches += shape.launches;
      same->total_us += shape.total_us;
    }
  }
  add_new(kernel.findings, other.findings);
  if (!kernel.tuning) kernel.tuning = other.tuning;
  if (kernel.library.empty()) kernel.library = other.library;
}

}  // namespace

Retuning untried(const Shape& own, Retuning::Verdict verdict, std::string reason) {
  return {verdict, std::move(reason), {Trial{{{own.block}, own.grid, own.shared_bytes}}}};
}

double ObservedShape::waves(const GpuModel& gpu) const {
  const double resident = static_cast<double>(occupancy.blocks_per_sm) * gpu.sm_count;
  return resident > 0 ? static_cast<double>(shape.grid.volume()) / resident : 0;
}

const ObservedShape* ObservedKernel::find(const Shape& shape) const {
  const auto found = std::ranges::find(shapes, shape, &ObservedShape::shape);
  return found == shapes.end() ? nullptr : &*found;
}

double Observation::total_us() const {
  double total = 0;
  for (const ObservedKernel& kernel : kernels) total += kernel.total_us;
  return total;
}

double Observation::share(double time_us) const { return time_us > 0 ? time_us / total_us() : 0; }

const ObservedKernel* Observation::find(const GpuModel& gpu, std::string_view symbol) const {
  const auto found = std::ranges::find_if(
      kernels, [&](const ObservedKernel& kernel) { return kernel.symbol == symbol && kernel.gpu == gpu; });
  return found == kernels.end() ? nullptr : &*found;
}

void Observation::add(const Observation& other) {
  processes += other.processes;
  add_new(warnings, other.warnings);
  const auto key = [](const ObservedKernel& kernel) {
    return std::tuple(kernel.symbol, kernel.gpu.name, kernel.gpu.sm_count);
  };
  std::map<std::tuple<std::string, std::string, int>, std::size_t> places;
  for (std::size_t i = 0; i < kernels.size(); ++i) places[key(kernels[i])] = i;
  for (const ObservedKernel& kernel : other.kernels) {
    if (const auto [place, is_new] = places.try_emplace(key(kernel), kernels.size()); is_new) {
      kernels.push_back(kernel);
    } else {
      add_kernel(kernels[place->second], kernel);
    }
  }
  for (ObservedKernel& kernel : kernels)
    std::ranges::stable_sort(kernel.shapes, std::greater{}, &ObservedShape::total_us);
  std::ranges::stable_sort(kernels, std::greater{}, &ObservedKernel::total_us);
}

}  // namespace autotune
