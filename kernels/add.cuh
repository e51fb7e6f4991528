#pragma once

#include "common.cuh"

namespace builtin {

/// sum = a + b. The grid-stride loop makes any grid right, so the tuner is free to cap it.
static __global__ void add(std::size_t n, const float* __restrict__ a, const float* __restrict__ b,
                           float* __restrict__ sum) {
  for (std::size_t i = thread_index(); i < n; i += thread_count()) sum[i] = a[i] + b[i];
}

}  // namespace builtin
