#pragma once

#include "common.cuh"

namespace builtin {

/// x = x * x, in place.
static __global__ void square(std::size_t n, float* x) {
  for (std::size_t i = thread_index(); i < n; i += thread_count()) x[i] *= x[i];
}

}  // namespace builtin
