#pragma once

#include "common.cuh"

namespace builtin {

/// Copies the first n floats of a texture over linear memory.
static __global__ void texture_fetch(int n, cudaTextureObject_t texture, float* __restrict__ out) {
  for (std::size_t i = thread_index(); i < static_cast<std::size_t>(n); i += thread_count()) {
    out[i] = tex1Dfetch<float>(texture, static_cast<int>(i));
  }
}

}  // namespace builtin
