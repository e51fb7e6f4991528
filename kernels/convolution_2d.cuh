#pragma once

#include <cstddef>

namespace builtin {

constexpr int filter_width = 7;
constexpr int filter_halo = filter_width - 1;

__constant__ float filter_weights[filter_width * filter_width];

/// Correlates a row-major image with filter_weights, taking zero beyond the edges. A thread computes ROWS
/// pixels of a column, which share most of their inputs. Dynamic shared memory holds the block's pixels and
/// their halo.
template <int ROWS>
__global__ void convolution_2d(unsigned width, unsigned height, const float* __restrict__ in,
                               float* __restrict__ out) {
  extern __shared__ float patch[];
  const unsigned patch_width = blockDim.x + filter_halo;
  const unsigned patch_height = blockDim.y * ROWS + filter_halo;
  const unsigned left = blockIdx.x * blockDim.x;
  const unsigned top = blockIdx.y * blockDim.y * ROWS;

  for (unsigned row = threadIdx.y; row < patch_height; row += blockDim.y) {
    for (unsigned column = threadIdx.x; column < patch_width; column += blockDim.x) {
      // A coordinate before the first wraps around, so one comparison covers both edges.
      const unsigned x = left + column - filter_halo / 2;
      const unsigned y = top + row - filter_halo / 2;
      patch[row * patch_width + column] = x < width && y < height ? in[std::size_t{y} * width + x] : 0.0F;
    }
  }
  __syncthreads();

  const float* window = patch + threadIdx.y * ROWS * patch_width + threadIdx.x;
  float sums[ROWS] = {};
#pragma unroll
  for (int row = 0; row < ROWS + filter_halo; ++row, window += patch_width) {
#pragma unroll
    for (int dx = 0; dx < filter_width; ++dx) {
      const float pixel = window[dx];
#pragma unroll
      for (int i = 0; i < ROWS; ++i) {
        const int dy = row - i;
        if (dy >= 0 && dy < filter_width)
          sums[i] = fmaf(filter_weights[dy * filter_width + dx], pixel, sums[i]);
      }
    }
  }

  const unsigned x = left + threadIdx.x;
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    const unsigned y = top + threadIdx.y * ROWS + i;
    if (x < width && y < height) out[std::size_t{y} * width + x] = sums[i];
  }
}

}  // namespace builtin
