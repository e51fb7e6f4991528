#include <autotune_kernels.hpp>
#include <tuned/multiply.hpp>

#include "multiply.cuh"

namespace autotune::kernels {

cudaError_t multiply(std::size_t n, const float* a, const float* b, float* product, cudaStream_t stream) {
  return tuned::multiply(n).launch(builtin::multiply, stream, n, a, b, product);
}

}  // namespace autotune::kernels
