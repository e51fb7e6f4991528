#include <algorithm>

#include "capture/run/applied.hpp"
#include "core/block_freedom.hpp"

namespace autotune {
namespace {

/// Finds the shape that a launch had before its block was replaced.
const ObservedShape* with_same_threads(const ObservedKernel& earlier, const Shape& shape) {
  if (const ObservedShape* same = earlier.find(shape)) return same;
  const auto found = std::ranges::find_if(earlier.shapes, [&](const ObservedShape& other) {
    return threads_of(other.shape.grid, other.shape.block) == threads_of(shape.grid, shape.block);
  });
  return found == earlier.shapes.end() ? nullptr : &*found;
}

std::optional<double> time_before(const ObservedKernel& earlier, const ObservedKernel& kernel) {
  double before_us = kernel.total_us;
  std::size_t known_shapes = 0;
  for (const ObservedShape& shape : kernel.shapes) {
    const ObservedShape* same = with_same_threads(earlier, shape.shape);
    if (same == nullptr || same->launches == 0) continue;
    before_us += same->mean_us() * static_cast<double>(shape.launches) - shape.total_us;
    ++known_shapes;
  }
  if (known_shapes == 0) return std::nullopt;
  // A run keeps only its costliest shapes, so the total says more where the two runs did the same work.
  const bool is_same_work = known_shapes == kernel.shapes.size() && earlier.launches == kernel.launches;
  return is_same_work ? earlier.total_us : before_us;
}

}  // namespace

bool AppliedKernel::is_slower() const {
  constexpr double noise = 1.02;
  return kernel->applied_launches > 0 && before_us && kernel->total_us > noise * *before_us;
}

std::vector<AppliedKernel> compare_applied(const Observation& before, const Observation& after) {
  std::vector<AppliedKernel> kernels;
  for (const ObservedKernel& kernel : after.kernels) {
    AppliedKernel& compared = kernels.emplace_back(AppliedKernel{&kernel});
    const ObservedKernel* earlier = before.find(kernel.gpu, kernel.symbol);
    if (earlier != nullptr) compared.before_us = time_before(*earlier, kernel);
  }
  return kernels;
}

}  // namespace autotune
