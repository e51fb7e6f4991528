#include "core/executor.hpp"

#include "support/hash.hpp"

namespace autotune {

int Executor::load(const KernelImage& image) {
  std::string key = hash(image.cubin) + image.entry;
  for (const auto& [name, mangled] : image.symbols) key += fmt::format(" {} {}", name, mangled);
  const auto found = kernels_.find(key);
  return found != kernels_.end() ? found->second : kernels_[key] = backend_.load(image);
}

Outcome Executor::reference(const Workload& workload) {
  if (loaded_ == workload) return reference_;
  loaded_.reset();
  reference_ = backend_.prepare(workload);
  if (reference_.status == Status::ok) loaded_ = workload;
  return reference_;
}

Backend& Executor::holding(const Workload& workload) {
  const Outcome outcome = reference(workload);
  if (outcome.status != Status::ok)
    throw Refusal("the baseline passed once and then failed: {}", outcome.reason);
  return backend_;
}

}  // namespace autotune
