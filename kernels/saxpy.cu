#include <autotune_kernels.hpp>
#include <tuned/saxpy.hpp>

#include "saxpy.cuh"

namespace autotune::kernels {

cudaError_t saxpy(std::size_t n, float a, const float* x, float* y, cudaStream_t stream) {
  return tuned::saxpy(n).launch(builtin::saxpy, stream, n, a, x, y);
}

}  // namespace autotune::kernels
