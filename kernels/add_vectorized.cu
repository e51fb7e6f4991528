#include <autotune_kernels.hpp>
#include <tuned/add_vectorized.hpp>

#include "add_vectorized.cuh"
#include "alignment.hpp"

namespace autotune::kernels {

cudaError_t add_vectorized(std::size_t n, const float* a, const float* b, float* sum, cudaStream_t stream) {
  if (!vector_aligned(a) || !vector_aligned(b) || !vector_aligned(sum)) {
    // The plain form keeps the baseline's template parameters, which need no alignment.
    return tuned::add_vectorized(n).launch(builtin::add_vectorized<1, 1>, stream, n, a, b, sum);
  }
  cudaError_t status = cudaSuccess;
  tuned::add_vectorized(
      n, [&](auto c) { status = c.launch(builtin::add_vectorized<c.WIDTH, c.ITEMS>, stream, n, a, b, sum); });
  return status;
}

}  // namespace autotune::kernels
