#include "jobs/launch_replay.hpp"

#include <algorithm>

#include "core/verdict.hpp"
#include "engine/launch_planner.hpp"
#include "support/text.hpp"

namespace autotune {

LaunchReplay::LaunchReplay(const Capture& capture, CapturedKernel& kernel, Executor& executor,
                           std::vector<DeclaredBuffer> declared)
    : capture_(capture), kernel_(kernel), executor_(executor), options_{std::move(declared)} {
  using enum TestData::Kind;
  Outcome first = executor.reference(workload_with(usual));
  if (first.status != Status::ok && first.status != Status::timeout) {
    // The kernel may use an address in a way that no search for pointers finds, such as in a packed struct.
    // But if the addresses could not be had, fewer may do. Either way, the program's own result decides.
    options_.kept_addresses =
        first.status == Status::unlaunchable ? KeptAddresses::needed : KeptAddresses::all;
    if (Outcome second = executor.reference(workload_with(usual)); second.status == Status::ok)
      first = std::move(second);
  }
  if (first.status != Status::ok) {
    throw Refusal("{} cannot be replayed: {}{}", capture.name(), first.reason,
                  first.status == Status::fault
                      ? "; it may use memory that a capture does not hold, such as the device's heap"
                      : "");
  }
  if (!first.samples_us.empty()) own_time_us_ = first.samples_us.front();
  for (const Variation variation :
       {Variation::everything, Variation::floats, Variation::outputs, Variation::nothing}) {
    options_.variation = variation;
    const Workload varied = workload_with(wide);
    if (variation == Variation::nothing || executor.reference(varied).status != Status::ok) continue;
    workloads_ = {varied, workload_with(spike)};
    break;
  }
  workloads_.push_back(workload_with(usual));
}

Workload LaunchReplay::workload_with(TestData::Kind data) {
  const CapturedLaunch& launch = capture_.launches.front();
  const Spec spec = spec_of(launch);
  const GpuSession& session = executor_.session();
  LaunchPlanner planner(spec, kernel_, session.gpu, &executor_);
  const PlannedLaunch own = planner.plan(spec.baseline, spec.sizes.front());
  if (!own.ok())
    throw Refusal("{}{} cannot be launched: {}", spec.name, to_string(launch.shape), own.failure);
  Workload workload = planner.spec_formulas.workload(own, 0);
  if (const std::uint64_t needed = memory_needed(workload); needed > session.free_bytes) {
    throw Refusal(
        "{} needs {} of GPU memory, with its reference copies, and {} is free; capture a smaller input",
        spec.name, format_bytes(needed), format_bytes(session.free_bytes));
  }
  workload.data = {data};
  workload.is_probe = data != TestData::Kind::usual;
  // A loop may never end on other data, or with another block.
  if (launch.time_us > 0) workload.timeout_seconds = 2 + 100 * launch.time_us / 1e6;
  return workload;
}

Outcome LaunchReplay::run(const Workload& workload, const Shape& shape,
                          const std::optional<TimingMethod>& method, std::optional<int> function) {
  KernelCall call = workload.baseline;
  call.kernel = function.value_or(call.kernel);
  call.grid = shape.grid;
  call.block = shape.block;
  call.shared_bytes = shape.shared_bytes;
  Outcome result;
  executor_.screen(workload, {call}, method, [&](const Outcome& outcome) { result = outcome; });
  return result;
}

bool LaunchReplay::passes(const Shape& shape) {
  const auto known = std::ranges::find(verdicts_, shape, &std::pair<Shape, bool>::first);
  if (known != verdicts_.end()) return known->second;
  bool has_passed = true;
  for (std::size_t i = 0; i < workloads_.size() && has_passed;) {
    std::swap(workloads_.front(), workloads_[i]);
    if (workloads_.front().is_probe && executor_.reference(workloads_.front()).status != Status::ok) {
      std::swap(workloads_.front(), workloads_[i]);
      workloads_.erase(workloads_.begin() + static_cast<std::ptrdiff_t>(i));
      continue;
    }
    has_passed = run(workloads_.front(), shape, std::nullopt).status == Status::ok;
    ++i;
  }
  return verdicts_.emplace_back(shape, has_passed).second;
}

bool LaunchReplay::gives_same_bits(const Launch& launch) {
  const Spec spec = spec_of(capture_.launches.front());
  LaunchPlanner planner(spec, kernel_, executor_.session().gpu, &executor_);
  const int function = planner.plan(launch.config, spec.sizes.front()).kernel;
  for (Workload workload : workloads_) {
    for (Buffer& buffer : workload.buffers) buffer.check.is_exact = true;
    workload.is_probe = true;
    const bool has_reference = executor_.reference(workload).status == Status::ok;
    if (has_reference ? run(workload, shape_of(launch), std::nullopt, function).status != Status::ok
                      : workload.data.kind == TestData::Kind::usual)
      return false;
  }
  return true;
}

double LaunchReplay::time_us(const Shape& shape) {
  std::iter_swap(workloads_.begin(), std::ranges::find(workloads_, false, &Workload::is_probe));
  const Outcome outcome = run(workloads_.front(), shape, TimingMethod{.restore_each_launch = true});
  return outcome.status == Status::ok ? summarize(outcome.samples_us).time_us : 0;
}

}  // namespace autotune
