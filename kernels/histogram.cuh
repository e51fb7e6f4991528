#pragma once

#include <cstdint>

#include "common.cuh"

namespace builtin {

constexpr unsigned histogram_bins = 256;

/// Adds the count of each byte value to bins. A thread reads WIDTH bytes at once, so data is aligned to that.
template <int WIDTH>
__global__ void histogram(std::size_t n, const std::uint8_t* __restrict__ data, unsigned* __restrict__ bins) {
  // Each block counts on its own, so the grid decides how many atomics reach global memory.
  __shared__ unsigned counts[histogram_bins];
  for (unsigned bin = threadIdx.x; bin < histogram_bins; bin += blockDim.x) counts[bin] = 0;
  __syncthreads();

  using Vector = Pack<std::uint8_t, WIDTH>;
  const std::size_t vectors = n / WIDTH;
  for (std::size_t i = thread_index(); i < vectors; i += thread_count()) {
    const Vector bytes = reinterpret_cast<const Vector*>(data)[i];
#pragma unroll
    for (const std::uint8_t byte : bytes.at) atomicAdd(&counts[byte], 1U);
  }
  const std::size_t tail = vectors * WIDTH + thread_index();
  if (tail < n) atomicAdd(&counts[data[tail]], 1U);
  __syncthreads();

  for (unsigned bin = threadIdx.x; bin < histogram_bins; bin += blockDim.x) {
    if (counts[bin] != 0) atomicAdd(&bins[bin], counts[bin]);
  }
}

}  // namespace builtin
