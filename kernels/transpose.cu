#include <autotune_kernels.hpp>
#include <tuned/transpose.hpp>

#include "transpose.cuh"

namespace autotune::kernels {

cudaError_t transpose(int rows, int columns, const float* in, float* out, cudaStream_t stream) {
  cudaError_t status = cudaSuccess;
  tuned::transpose(rows, columns, [&](auto c) {
    status = c.launch(builtin::transpose<c.TILE, c.block_x, c.block_y>, stream, rows, columns, in, out);
  });
  return status;
}

}  // namespace autotune::kernels
