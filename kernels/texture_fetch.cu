#include <autotune_kernels.hpp>
#include <tuned/texture_fetch.hpp>

#include "texture_fetch.cuh"

namespace autotune::kernels {

cudaError_t texture_fetch(int n, cudaTextureObject_t texture, float* out, cudaStream_t stream) {
  return tuned::texture_fetch(n).launch(builtin::texture_fetch, stream, n, texture, out);
}

}  // namespace autotune::kernels
