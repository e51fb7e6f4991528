#include "core/executor.hpp"

namespace autotune {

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
