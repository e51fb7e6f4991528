#pragma once

#include <cstddef>

namespace builtin {

/// Transposes a row-major matrix, a TILE x TILE square a block. Going through shared memory lets both the
/// reads and the writes run along rows. The block is a template argument so that the loops unroll.
template <int TILE, int BLOCK_X, int BLOCK_Y>
__global__ void __launch_bounds__(BLOCK_X* BLOCK_Y)
    transpose(unsigned rows, unsigned columns, const float* __restrict__ in, float* __restrict__ out) {
  static_assert(TILE % BLOCK_X == 0 && TILE % BLOCK_Y == 0);
  __shared__ float tile[TILE][TILE + 1];  // the padding spreads a column over the banks
  const unsigned top = blockIdx.y * TILE;
  const unsigned left = blockIdx.x * TILE;

  const auto each_element = [](auto visit) {
#pragma unroll
    for (unsigned y = 0; y < TILE; y += BLOCK_Y) {
#pragma unroll
      for (unsigned x = 0; x < TILE; x += BLOCK_X) visit(y + threadIdx.y, x + threadIdx.x);
    }
  };
  each_element([&](unsigned y, unsigned x) {
    const bool inside = top + y < rows && left + x < columns;
    tile[y][x] = inside ? in[std::size_t{top + y} * columns + left + x] : 0.0F;
  });
  __syncthreads();
  each_element([&](unsigned y, unsigned x) {
    if (left + y < columns && top + x < rows) out[std::size_t{left + y} * rows + top + x] = tile[x][y];
  });
}

}  // namespace builtin
