#pragma once

#include "common.cuh"

namespace builtin {

/// sum = a + b, with ITEMS loads of WIDTH floats in flight from each input. Pointers are aligned to WIDTH
/// floats.
template <int WIDTH, int ITEMS>
__global__ void add_vectorized(std::size_t n, const float* __restrict__ a, const float* __restrict__ b,
                               float* __restrict__ sum) {
  using Vector = Pack<float, WIDTH>;
  const std::size_t vectors = n / WIDTH;

  // A block takes one contiguous tile at a time, so its accesses coalesce and stay in few DRAM pages.
  const std::size_t start = std::size_t{blockIdx.x} * blockDim.x * ITEMS + threadIdx.x;
  for (std::size_t first = start; first < vectors; first += thread_count() * ITEMS) {
    Vector x[ITEMS];
    Vector y[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const std::size_t i = first + item * blockDim.x;
      if (i >= vectors) continue;
      x[item] = reinterpret_cast<const Vector*>(a)[i];
      y[item] = reinterpret_cast<const Vector*>(b)[i];
    }
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const std::size_t i = first + item * blockDim.x;
      if (i >= vectors) continue;
#pragma unroll
      for (int lane = 0; lane < WIDTH; ++lane) x[item].at[lane] += y[item].at[lane];
      reinterpret_cast<Vector*>(sum)[i] = x[item];
    }
  }

  if constexpr (WIDTH > 1) {
    const std::size_t tail = vectors * WIDTH + thread_index();
    if (tail < n) sum[tail] = a[tail] + b[tail];
  }
}

}  // namespace builtin
