#include <autotune_kernels.hpp>
#include <tuned/stencil_3d.hpp>

#include "stencil_3d.cuh"

namespace autotune::kernels {

cudaError_t stencil_3d(int nx, int ny, int nz, float centre, float neighbour, const float* in, float* out,
                       cudaStream_t stream) {
  cudaError_t status = cudaSuccess;
  tuned::stencil_3d(nx, ny, nz, [&](auto c) {
    status = c.launch(builtin::stencil_3d<c.DEPTH>, stream, nx, ny, nz, centre, neighbour, in, out);
  });
  return status;
}

}  // namespace autotune::kernels
