#include <autotune_kernels.hpp>
#include <tuned/softmax.hpp>

#include "softmax.cuh"

namespace autotune::kernels {

cudaError_t softmax(int rows, int columns, const float* in, float* out, cudaStream_t stream) {
  return tuned::softmax(rows, columns).launch(builtin::softmax, stream, columns, in, out);
}

}  // namespace autotune::kernels
