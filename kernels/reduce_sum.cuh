#pragma once

#include "block_reduce.cuh"
#include "common.cuh"

namespace builtin {

/// Adds the sum of x to *total. It needs a float of dynamic shared memory for each warp.
/// The total is a double: a float would lose the low bits of each block's share, differently on each run.
template <int ITEMS>
__global__ void reduce_sum(std::size_t n, const float* __restrict__ x, double* __restrict__ total) {
  extern __shared__ float warp_sums[];
  float sum = 0.0F;
  const std::size_t start = std::size_t{blockIdx.x} * blockDim.x * ITEMS + threadIdx.x;
  for (std::size_t first = start; first < n; first += thread_count() * ITEMS) {
    float values[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const std::size_t i = first + item * blockDim.x;
      values[item] = i < n ? x[i] : 0.0F;
    }
#pragma unroll
    for (const float value : values) sum += value;
  }
  sum = block_reduce<Sum>(sum, warp_sums);
  if (threadIdx.x == 0) atomicAdd(total, static_cast<double>(sum));
}

}  // namespace builtin
