#include <autotune_kernels.hpp>
#include <tuned/histogram.hpp>

#include "alignment.hpp"
#include "histogram.cuh"

namespace autotune::kernels {

cudaError_t histogram(std::size_t n, const std::uint8_t* data, unsigned* bins, cudaStream_t stream) {
  if (!vector_aligned(data)) return tuned::histogram(n).launch(builtin::histogram<1>, stream, n, data, bins);
  cudaError_t status = cudaSuccess;
  tuned::histogram(n, [&](auto c) { status = c.launch(builtin::histogram<c.WIDTH>, stream, n, data, bins); });
  return status;
}

}  // namespace autotune::kernels
