#include "jobs/launch_replay.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/ptx_module.hpp"
#include "analysis/symbol_names.hpp"
#include "capture/device_code.hpp"
#include "compile/ptx.hpp"
#include "core/verdict.hpp"
#include "engine/launch_planner.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {

Compiled captured_function(const Capture& capture, const Gpu& gpu) {
  const std::vector<std::string> images = names_in(capture.code, [&](const std::string& chunk) {
    return read_file(capture.file_of(chunk), max_code_bytes);
  });
  GpuCode code =
      code_for(std::vector<std::string_view>(images.begin(), images.end()), gpu.model.compute_capability);
  const bool is_bare_cubin = code.cubin == images.front();
  if ((code.cubin.empty() && code.ptx.empty()) ||
      (is_bare_cubin && !Target{capture.gpu.compute_capability}.runs_on(gpu.model.compute_capability))) {
    throw Refusal(
        "{} was captured on {}, and has no code for {}, which is {}; build and capture the program for that",
        capture.name(), capture.gpu.name, gpu.model.name, gpu.architecture());
  }
  Compiled function{.cubin = code.cubin.empty() ? images.front() : code.cubin};
  KernelInfo& kernel = function.kernel;
  if (analysis::PtxModule(code.ptx).find(capture.symbol) != nullptr) {
    function.ptx = std::move(code.ptx);
    kernel = read_ptx(function.ptx, capture.symbol);
  } else {
    // With no PTX, the kernel may use its launch in any way.
    kernel = {.entry = capture.symbol,
              .blocks = {.thread_rank = 3, .block_rank = 3, .reads_grid_size = true}};
    kernel.blocks.reason +=
        fmt::format(" (-arch={} includes it, and -arch=native does not)", gpu.architecture());
  }
  kernel.code_hash = capture.code.front();
  kernel.parameter_types = DemangledFunction(capture.symbol).parameter_types;
  kernel.symbols.clear();
  for (const CapturedRegion& region : capture.launches.front().regions) {
    if (!region.variable.empty())
      kernel.symbols.push_back({region.variable, region.variable, region.range.bytes, false, true});
  }
  return function;
}

LaunchReplay::LaunchReplay(const Capture& capture, Executor& executor, std::vector<DeclaredBuffer> declared)
    : capture_(capture),
      executor_(executor),
      function_(captured_function(capture, executor.session().gpu)),
      options_{std::move(declared)} {
  KernelImage image{function_.cubin, capture.symbol};
  for (const Symbol& symbol : kernel().symbols) image.symbols[symbol.name] = symbol.mangled;
  function_.kernel.resources = executor.resources(executor.load(image));
  if (const Dims& cluster = capture.launches.front().cluster; cluster != Dims{})
    function_.kernel.resources.cluster = cluster;

  using enum TestData::Kind;
  Outcome first = executor.reference(workload_with(usual));
  if (first.status != Status::ok && first.status != Status::timeout) {
    // The kernel may use an address in a way that no search for pointers finds, such as in a packed struct.
    options_.keeps_addresses = true;
    if (executor.reference(workload_with(usual)).status == Status::ok) first = {};
  }
  if (first.status != Status::ok) {
    throw Refusal("{} cannot be replayed: {}{}", capture.name(), first.reason,
                  first.status == Status::fault
                      ? "; it may use memory that a capture does not hold, such as the device's heap"
                      : "");
  }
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
  LaunchPlanner planner(spec, *this, session.gpu, &executor_);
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
                          const std::optional<TimingMethod>& method) {
  KernelCall call = workload.baseline;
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

double LaunchReplay::time_us(const Shape& shape) {
  std::iter_swap(workloads_.begin(), std::ranges::find(workloads_, false, &Workload::is_probe));
  const Outcome outcome = run(workloads_.front(), shape, TimingMethod{.restore_each_launch = true});
  return outcome.status == Status::ok ? summarize(outcome.samples_us).time_us : 0;
}

}  // namespace autotune
