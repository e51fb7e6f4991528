#include "capture/run/applied.hpp"

namespace autotune {

bool AppliedKernel::is_slower() const {
  constexpr double noise = 1.02;
  return kernel->applied_launches > 0 && before_us && kernel->total_us > noise * *before_us;
}

std::vector<AppliedKernel> compare_applied(const Observation& before, const Observation& after) {
  std::vector<AppliedKernel> kernels;
  for (const ObservedKernel& kernel : after.kernels) {
    AppliedKernel& compared = kernels.emplace_back(AppliedKernel{&kernel});
    const ObservedKernel* earlier = before.find(kernel.gpu, kernel.symbol);
    if (earlier == nullptr || earlier->launches == 0) continue;
    compared.before_us =
        earlier->total_us * static_cast<double>(kernel.launches) / static_cast<double>(earlier->launches);
  }
  return kernels;
}

}  // namespace autotune
