#include "inject/watcher.hpp"

#include "capture/call_site.hpp"
#include "capture/run/choice.hpp"
#include "capture/run/findings.hpp"
#include "gpu/cuda.hpp"

namespace autotune::inject {

void Watcher::before_load(const void* image) {
  if (image == nullptr) return;
  std::vector<Target> targets = targets_of(images_at(image).front());
  const std::scoped_lock lock(mutex_);
  binaries_.insert(std::move(targets));
}

void Watcher::note(std::string_view symbol, Finding finding) {
  const GpuModel& gpu = recorder_.current_gpu().model;
  // The program may be about to crash.
  if (recorder_.with_stats([&](LaunchStats& stats) { return stats.note(gpu, symbol, std::move(finding)); }))
    recorder_.publish();
}

void Watcher::before_launch(const LaunchCall& call) {
  std::uint64_t launches = 0;
  {
    const std::scoped_lock lock(mutex_);
    auto count = launches_.find(call.symbol);
    if (count == launches_.end() && launches_.size() >= LaunchStats::max_kernels) return;
    if (count == launches_.end()) count = launches_.emplace(call.symbol, 0).first;
    launches = ++count->second;
  }
  if (!is_inspected(launches)) return;
  if (launches == 1) recorder_.expect_new_kernel();
  const std::string_view library = launches == 1 ? library_of(call.symbol, current_stack()) : "";
  const GpuModel& gpu = recorder_.current_gpu().model;
  const bool is_of_library = recorder_.with_stats(
      [&](LaunchStats& stats) { return !(stats.kernel(gpu, call.symbol).library += library).empty(); });
  // A library may pass a host address on purpose, as cuBLAS does for alpha.
  if (is_of_library || recorder_.current_gpu().addresses_host_memory) return;
  CUfunction function = function_of(call);
  if (function == nullptr) return;
  for (const std::size_t position : host_pointers(arguments_of(call, function)))
    note(call.symbol, host_pointer(position));
}

void Watcher::launch_failed(const LaunchCall& call, int error) {
  const auto status = static_cast<cudaError_t>(error);
  if (device::ends_context(status)) return call_failed(error);  // an earlier kernel's doing

  const GpuModel& gpu = recorder_.current_gpu().model;
  recorder_.with_stats([&](LaunchStats& stats) { ++stats.kernel(gpu, call.symbol).failed_launches; });
  if (status != cudaErrorNoKernelImageForDevice)
    return note(call.symbol, failed_launch(call.shape, cudaGetErrorString(status)));
  std::unique_lock lock(mutex_);
  Finding finding = no_code(gpu, binaries_);
  lock.unlock();
  note(call.symbol, std::move(finding));
}

void Watcher::call_failed(int error) {
  const auto status = static_cast<cudaError_t>(error);
  if (device::ends_context(status)) {
    recorder_.warn(
        fmt::format("a kernel of the program's own ended its context ({}); compute-sanitizer finds the line",
                    cudaGetErrorString(status)));
  } else if (status == cudaErrorNoKernelImageForDevice) {
    const GpuModel& gpu = recorder_.current_gpu().model;
    std::unique_lock lock(mutex_);
    const Finding finding = no_code(gpu, binaries_);
    lock.unlock();
    recorder_.warn(fmt::format("a module did not load: {}", finding.text));
  }
}

}  // namespace autotune::inject
