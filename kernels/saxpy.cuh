#pragma once

#include "common.cuh"

namespace builtin {

/// y = a * x + y.
static __global__ void saxpy(std::size_t n, float a, const float* __restrict__ x, float* __restrict__ y) {
  for (std::size_t i = thread_index(); i < n; i += thread_count()) y[i] = fmaf(a, x[i], y[i]);
}

}  // namespace builtin
