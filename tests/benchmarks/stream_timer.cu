#include "stream_timer.hpp"

#include <algorithm>

namespace autotune::benchmarks {
namespace {

constexpr double sample_microseconds = 1500;
constexpr int fewest_launches = 3;
constexpr int most_launches = 200;  // well within what a stream queues without blocking the host
constexpr long long patience_cycles = 400'000'000;  // about 0.2 s
constexpr int attempts = 5;

__global__ void wait_at_gate(const volatile int* open) {
  const long long start = clock64();
  while (*open == 0 && clock64() - start < patience_cycles) {
  }
}

}  // namespace

StreamTimer::StreamTimer() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "cudaStreamCreate");
  stream_.reset(stream);
  for (auto* owner : {&start_, &stop_}) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "cudaEventCreate");
    owner->reset(event);
  }
  void* gate = nullptr;
  check(cudaHostAlloc(&gate, sizeof(int), cudaHostAllocMapped), "cudaHostAlloc");
  gate_.reset(gate);
}

int StreamTimer::calibrate(const Launch& launch) {
  // A first launch loads its module, which may wait for the GPU. It must not do that behind the gate.
  check(launch(stream_.get()), "the first launch");
  check(cudaStreamSynchronize(stream_.get()), "the first launch");
  const double count = sample_microseconds / microseconds(launch, fewest_launches);
  return static_cast<int>(std::clamp<double>(count, fewest_launches, most_launches));
}

double StreamTimer::microseconds(const Launch& launch, int count) {
  auto* const open = static_cast<volatile int*>(gate_.get());
  const cudaLaunchConfig_t one_thread{1, 1, 0, stream_.get(), nullptr, 0};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    *open = 0;
    check(cudaLaunchKernelEx(&one_thread, wait_at_gate, open), "the gate");
    check(launch(stream_.get()), "a launch");  // untimed: it leaves the cache as the others will find it
    check(cudaEventRecord(start_.get(), stream_.get()), "cudaEventRecord");
    for (int i = 0; i < count; ++i) check(launch(stream_.get()), "a launch");
    check(cudaEventRecord(stop_.get(), stream_.get()), "cudaEventRecord");
    const bool gate_held = cudaEventQuery(start_.get()) == cudaErrorNotReady;
    *open = 1;
    check(cudaEventSynchronize(stop_.get()), "the timed launches");
    if (!gate_held) continue;

    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "cudaEventElapsedTime");
    return 1e3 * milliseconds / count;
  }
  throw std::runtime_error("the host cannot queue launches ahead of the GPU; is CUDA_LAUNCH_BLOCKING set?");
}

}  // namespace autotune::benchmarks
