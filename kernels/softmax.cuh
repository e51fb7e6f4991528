#pragma once

#include <cstddef>

#include "block_reduce.cuh"

namespace builtin {

/// The softmax of each row of a row-major matrix. The grid has a block for each row.
static __global__ void softmax(unsigned columns, const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float warp_maxima[warp_size];
  __shared__ float warp_sums[warp_size];
  in += std::size_t{blockIdx.x} * columns;
  out += std::size_t{blockIdx.x} * columns;

  // One pass finds both the maximum and the sum, by rescaling the sum whenever the maximum grows.
  float largest = Max::identity;
  float sum = 0.0F;
  for (unsigned i = threadIdx.x; i < columns; i += blockDim.x) {
    const float value = in[i];
    const float next = fmaxf(largest, value);
    sum = fmaf(sum, __expf(largest - next), __expf(value - next));
    largest = next;
  }
  const float row_largest = block_reduce<Max>(largest, warp_maxima);
  const float scale = 1.0F / block_reduce<Sum>(sum * __expf(largest - row_largest), warp_sums);

  for (unsigned i = threadIdx.x; i < columns; i += blockDim.x) out[i] = __expf(in[i] - row_largest) * scale;
}

}  // namespace builtin
