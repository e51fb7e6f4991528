#include <autotune_kernels.hpp>
#include <tuned/reduce_sum.hpp>

#include "reduce_sum.cuh"

namespace autotune::kernels {

cudaError_t reduce_sum(std::size_t n, const float* x, double* total, cudaStream_t stream) {
  cudaError_t status = cudaSuccess;
  tuned::reduce_sum(n, [&](auto c) { status = c.launch(builtin::reduce_sum<c.ITEMS>, stream, n, x, total); });
  return status;
}

}  // namespace autotune::kernels
