#include "observe/observed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace autotune {
namespace {

std::string as_code(const Dims& dims) {
  if (dims.z > 1) return fmt::format("dim3({}, {}, {})", dims.x, dims.y, dims.z);
  return dims.y > 1 ? fmt::format("dim3({}, {})", dims.x, dims.y) : std::to_string(dims.x);
}

template <class T>
void add_new(std::vector<T>& items, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
}

/// An end of the program must be told. Otherwise a tuning that timed something says the most.
auto weight(const ObservedKernel& kernel, const Retuning& tuning) {
  const ObservedShape* shape = kernel.find(shape_of(tuning.baseline().launch));
  return std::tuple(tuning.verdict == Retuning::Verdict::fatal, tuning.baseline().timing.has_value(),
                    shape != nullptr ? shape->total_us : 0);
}

void add_kernel(ObservedKernel& kernel, const ObservedKernel& other) {
  kernel.registers = std::max(kernel.registers, other.registers);
  kernel.static_shared_bytes = std::max(kernel.static_shared_bytes, other.static_shared_bytes);
  kernel.launches += other.launches;
  kernel.graph_launches += other.graph_launches;
  kernel.failed_launches += other.failed_launches;
  kernel.untimed_launches += other.untimed_launches;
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
  if (other.tuning && (!kernel.tuning || weight(kernel, *other.tuning) > weight(kernel, *kernel.tuning)))
    kernel.tuning = other.tuning;
}

}  // namespace

Shape shape_of(const Launch& launch) { return {launch.grid, launch.config.block, launch.shared_bytes}; }

std::string to_string(const Shape& shape) {
  return fmt::format("<<<{}, {}{}>>>", as_code(shape.grid), as_code(shape.block),
                     shape.shared_bytes > 0 ? fmt::format(", {}", shape.shared_bytes) : "");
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

bool Observation::was_ended_by_trial() const {
  return std::ranges::any_of(kernels, [](const ObservedKernel& kernel) {
    return kernel.tuning && kernel.tuning->verdict == Retuning::Verdict::fatal;
  });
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
