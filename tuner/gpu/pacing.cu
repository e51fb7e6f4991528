#include "gpu/grid_stride.cuh"
#include "gpu/kernels.hpp"

namespace autotune::device {
namespace {

__device__ unsigned long long now_ns() {
  unsigned long long time = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void gate_kernel(const volatile unsigned* opened, unsigned ticket) {
  const unsigned long long deadline = now_ns() + 2'000'000;
  while (static_cast<int>(*opened - ticket) < 0 && now_ns() < deadline) continue;
}

__global__ void evict_kernel(uint4* data, std::size_t count) {
  unsigned seen = 0;
  for (std::size_t i = first_item(); i < count; i += item_stride()) {
    const uint4 value = data[i];
    seen |= value.x | value.y | value.z | value.w;
  }
  if (seen != 0) data->x = 0;  // This never happens, but keeps the loads from being optimised away.
}

__global__ void preemption_kernel(unsigned long long* longest_gap_ns) {
  unsigned long long longest = 0;
  unsigned long long last = now_ns();
  for (const unsigned long long end = last + 5'000'000; last < end;) {
    const unsigned long long now = now_ns();
    longest = max(longest, now - last);
    last = now;
  }
  *longest_gap_ns = longest;
}

}  // namespace

void gate(const volatile unsigned* opened, unsigned ticket, cudaStream_t stream) {
  gate_kernel<<<1, 1, 0, stream>>>(opened, ticket);
  AUTOTUNE_CUDA(cudaGetLastError());
}

void evict(void* data, std::size_t bytes, cudaStream_t stream) {
  const std::size_t count = bytes / sizeof(uint4);
  evict_kernel<<<grid_for(count), block_threads, 0, stream>>>(static_cast<uint4*>(data), count);
  AUTOTUNE_CUDA(cudaGetLastError());
}

void watch_for_preemption(unsigned long long* longest_gap_ns, cudaStream_t stream) {
  preemption_kernel<<<1, 1, 0, stream>>>(longest_gap_ns);
  AUTOTUNE_CUDA(cudaGetLastError());
}

}  // namespace autotune::device
