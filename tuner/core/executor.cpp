#include "core/executor.hpp"

#include <chrono>

#include "support/hash.hpp"

namespace autotune {

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int Executor::load(const KernelImage& image) {
  std::string key = hash(image.cubin) + image.entry;
  for (const auto& [name, mangled] : image.symbols) key += fmt::format(" {} {}", name, mangled);
  const auto found = kernels_.find(key);
  return found != kernels_.end() ? found->second : kernels_[key] = backend_.load(image);
}

Outcome Executor::reference(const Workload& workload) {
  if (loaded_ == workload) return reference_;
  require_time_for(2);
  loaded_.reset();
  reference_ = backend_.prepare(workload);
  if (reference_.status == Status::ok) loaded_ = workload;
  return reference_;
}

Backend& Executor::holding(const Workload& workload, std::size_t launches) {
  const Outcome outcome = reference(workload);
  if (outcome.status != Status::ok)
    throw Refusal("the baseline passed once and then failed: {}", outcome.reason);
  require_time_for(launches);
  return backend_;
}

// The latest baseline's time stands for that of each launch.
void Executor::require_time_for(std::size_t launches) const {
  const double launch_us = reference_.samples_us.empty() ? 0 : reference_.samples_us.front();
  if (now() + static_cast<double>(launches) * launch_us / 1e6 > deadline_) throw OutOfTime();
}

}  // namespace autotune
