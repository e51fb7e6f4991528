#include <autotune_kernels.hpp>
#include <tuned/convolution_2d.hpp>

#include "convolution_2d.cuh"

namespace autotune::kernels {

cudaError_t set_filter(const Filter& weights, cudaStream_t stream) {
  static_assert(sizeof weights == sizeof builtin::filter_weights);
  return cudaMemcpyToSymbolAsync(builtin::filter_weights, weights.data(), sizeof weights, 0,
                                 cudaMemcpyHostToDevice, stream);
}

cudaError_t convolution_2d(int width, int height, const float* in, float* out, cudaStream_t stream) {
  cudaError_t status = cudaSuccess;
  tuned::convolution_2d(width, height, [&](auto c) {
    status = c.launch(builtin::convolution_2d<c.ROWS>, stream, width, height, in, out);
  });
  return status;
}

}  // namespace autotune::kernels
