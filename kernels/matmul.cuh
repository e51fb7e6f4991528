#pragma once

#include "common.cuh"

namespace builtin {

/// One thread's share of a ROWS x COLUMNS tile, in registers on its way from global to shared memory.
template <int ROWS, int COLUMNS, int THREADS>
class TileShare {
 public:
  __device__ explicit TileShare(unsigned thread) : thread_(thread) {}

  /// Reads the tile at (top, left) of a row-major matrix, taking zero beyond the edges.
  __device__ void load(const float* __restrict__ matrix, unsigned rows, unsigned columns, unsigned top,
                       unsigned left) {
    each([&](unsigned y, unsigned x, float& value) {
      const bool inside = top + y < rows && left + x < columns;
      value = inside ? matrix[std::size_t{top + y} * columns + left + x] : 0.0F;
    });
  }

  template <class Visit>
  __device__ void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const unsigned element = i * THREADS + thread_;
      if (even || element < ROWS * COLUMNS) visit(element / COLUMNS, element % COLUMNS, values_[i]);
    }
  }

 private:
  static constexpr int count = (ROWS * COLUMNS + THREADS - 1) / THREADS;
  static constexpr bool even = ROWS * COLUMNS % THREADS == 0;
  unsigned thread_;
  float values_[count];
};

/// c (m x n) = a (m x k) * b (k x n), all row-major. A thread keeps ITEMS_Y x ITEMS_X results in registers,
/// and the block steps through k by TILE_K. PREFETCH reads the next tiles while it multiplies these, for more
/// registers; MIN_BLOCKS makes the compiler leave registers for that many blocks on an SM.
template <int BLOCK_X, int BLOCK_Y, int ITEMS_X, int ITEMS_Y, int TILE_K, int PREFETCH, int MIN_BLOCKS>
__global__ void __launch_bounds__(BLOCK_X* BLOCK_Y, MIN_BLOCKS)
    matmul(unsigned m, unsigned n, unsigned k, const float* __restrict__ a, const float* __restrict__ b,
           float* __restrict__ c) {
  constexpr int tile_m = BLOCK_Y * ITEMS_Y;
  constexpr int tile_n = BLOCK_X * ITEMS_X;
  // A thread's columns come in runs of up to four, so that a warp reads b_tile with no bank conflict.
  constexpr int run = ITEMS_X < 4 ? ITEMS_X : 4;
  static_assert(ITEMS_X % run == 0);
  const auto column_of = [](int item) { return (item / run * BLOCK_X + threadIdx.x) * run + item % run; };

  // a_tile is transposed, so that a thread's rows are adjacent, and padded to spread the stores over the
  // banks.
  __shared__ __align__(16) float a_tile[TILE_K][tile_m + 4];
  __shared__ __align__(16) float b_tile[TILE_K][tile_n];
  const unsigned thread = threadIdx.y * BLOCK_X + threadIdx.x;
  TileShare<tile_m, TILE_K, BLOCK_X * BLOCK_Y> a_share(thread);
  TileShare<TILE_K, tile_n, BLOCK_X * BLOCK_Y> b_share(thread);
  const unsigned top = blockIdx.y * tile_m;
  const unsigned left = blockIdx.x * tile_n;
  const auto load = [&](unsigned depth) {
    a_share.load(a, m, k, top, depth);
    b_share.load(b, k, n, depth, left);
  };

  float sums[ITEMS_Y][ITEMS_X] = {};
  if constexpr (PREFETCH != 0) load(0);
#pragma unroll 1
  for (unsigned depth = 0; depth < k; depth += TILE_K) {
    if constexpr (PREFETCH == 0) load(depth);
    a_share.each([&](unsigned y, unsigned x, float value) { a_tile[x][y] = value; });
    b_share.each([&](unsigned y, unsigned x, float value) { b_tile[y][x] = value; });
    __syncthreads();
    if constexpr (PREFETCH != 0) load(depth + TILE_K);

#pragma unroll 8
    for (int step = 0; step < TILE_K; ++step) {
      const auto from_a = reinterpret_cast<const Pack<float, ITEMS_Y>*>(a_tile[step])[threadIdx.y];
#pragma unroll
      for (int first = 0; first < ITEMS_X; first += run) {
        const auto from_b = *reinterpret_cast<const Pack<float, run>*>(&b_tile[step][column_of(first)]);
#pragma unroll
        for (int y = 0; y < ITEMS_Y; ++y) {
#pragma unroll
          for (int x = 0; x < run; ++x)
            sums[y][first + x] = fmaf(from_a.at[y], from_b.at[x], sums[y][first + x]);
        }
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int y = 0; y < ITEMS_Y; ++y) {
#pragma unroll
    for (int x = 0; x < ITEMS_X; ++x) {
      const unsigned row = top + threadIdx.y * ITEMS_Y + y;
      const unsigned column = left + column_of(x);
      if (row < m && column < n) c[std::size_t{row} * n + column] = sums[y][x];
    }
  }
}

}  // namespace builtin
