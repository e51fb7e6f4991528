#include <autotune_kernels.hpp>
#include <tuned/matmul.hpp>

#include "matmul.cuh"

namespace autotune::kernels {

cudaError_t matmul(int m, int n, int k, const float* a, const float* b, float* c, cudaStream_t stream) {
  cudaError_t status = cudaSuccess;
  tuned::matmul(m, n, k, [&](auto config) {
    const auto kernel = builtin::matmul<config.block_x, config.block_y, config.ITEMS_X, config.ITEMS_Y,
                                        config.TILE_K, config.PREFETCH, config.MIN_BLOCKS>;
    status = config.launch(kernel, stream, m, n, k, a, b, c);
  });
  return status;
}

}  // namespace autotune::kernels
