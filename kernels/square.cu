#include <autotune_kernels.hpp>
#include <tuned/square.hpp>

#include "square.cuh"

namespace autotune::kernels {

cudaError_t square(std::size_t n, float* x, cudaStream_t stream) {
  return tuned::square(n).launch(builtin::square, stream, n, x);
}

}  // namespace autotune::kernels
