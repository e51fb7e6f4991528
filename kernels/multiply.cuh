#pragma once

#include "common.cuh"

namespace builtin {

/// product = a * b. One element a thread, so only a full grid is right.
static __global__ void multiply(std::size_t n, const float* __restrict__ a, const float* __restrict__ b,
                                float* __restrict__ product) {
  const std::size_t i = thread_index();
  if (i < n) product[i] = a[i] * b[i];
}

}  // namespace builtin
