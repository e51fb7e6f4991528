#include "inject/gpu_replayer.hpp"

#include <atomic>
#include <thread>

#include "gpu/kernels.hpp"

namespace autotune::inject {

bool is_reached(const device::Event& event, Seconds patience) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    const cudaError_t status = cudaEventQuery(event.get());
    if (status == cudaSuccess) return true;
    if (status != cudaErrorNotReady) device::fail(status, "cudaEventQuery");
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > patience) return false;
    if (waited > std::chrono::milliseconds(5)) std::this_thread::sleep_for(waited / 100);
  }
}

GpuReplayer::GpuReplayer(const LaunchCall& call, CUfunction function, std::span<const Allocation> memory,
                         cudaStream_t stream)
    : call_(call), function_(function), stream_(stream), snapshot_(memory, stream) {
  *opened_ = 0;
}

// The gate holds the stream until the launch is queued, so the host's pace is never timed.
cudaError_t GpuReplayer::run(const Shape& shape) try {
  const auto launch = AUTOTUNE_IMPORT(driver(), cuLaunchKernel);
  const unsigned ticket = *opened_ + 1;
  device::gate(opened_.get(), ticket, stream_);
  AUTOTUNE_CUDA(cudaEventRecord(start_.get(), stream_));
  const auto status = static_cast<cudaError_t>(
      launch(function_, shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y, shape.block.z,
             static_cast<unsigned>(shape.shared_bytes), stream_, call_.parameters, call_.extra));
  AUTOTUNE_CUDA(cudaEventRecord(stop_.get(), stream_));
  std::atomic_ref(*opened_).store(ticket);
  if (!is_reached(stop_, timeout_))
    throw FatalLaunch(
        {Status::timeout, fmt::format("it was still running after {:g} s", timeout_.count()), {}});
  return status;
} catch (const device::KernelFault& fault) {
  throw FatalLaunch({Status::fault, fault.what(), {}});
}

void GpuReplayer::expect(const Shape& shape) {
  if (const cudaError_t status = run(shape); status != cudaSuccess)
    throw Refusal("the launch {} fails ({})", to_string(shape), cudaGetErrorString(status));
  snapshot_.adopt();
  snapshot_.undo_result();
}

double GpuReplayer::adopt() {
  expect(call_.shape);
  return device::elapsed_us(start_, stop_);
}

Outcome GpuReplayer::check(const Shape& shape) {
  if (const cudaError_t status = run(shape); status != cudaSuccess)
    return {Status::unlaunchable, cudaGetErrorString(status), {}};
  std::string wrong = snapshot_.compare();
  if (wrong.empty()) {
    snapshot_.undo_result();
    return {};
  }
  snapshot_.restore();
  return {Status::wrong, std::move(wrong), {}};
}

double GpuReplayer::time_us(const Shape& shape) {
  AUTOTUNE_CUDA(run(shape));
  snapshot_.undo_result();
  return device::elapsed_us(start_, stop_);
}

}  // namespace autotune::inject
