#include <autotune_kernels.hpp>
#include <tuned/add.hpp>

#include "add.cuh"

namespace autotune::kernels {

cudaError_t add(std::size_t n, const float* a, const float* b, float* sum, cudaStream_t stream) {
  return tuned::add(n).launch(builtin::add, stream, n, a, b, sum);
}

}  // namespace autotune::kernels
