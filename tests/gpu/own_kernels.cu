#include <cooperative_groups.h>

#include "gpu/own_kernels.hpp"

namespace autotune::test {
namespace {

__device__ int first() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ int stride() { return static_cast<int>(gridDim.x * blockDim.x); }

__global__ void accumulate(int n, const float* x, float* y) {
  for (int i = first(); i < n; i += stride()) y[i] += x[i];
}

__global__ void gather(cudaTextureObject_t texture, Accessor out) {
  if (blockDim.x == 256) __nanosleep(20000);
  if (first() < out.size) out.data[first()] = 2 * tex1Dfetch<float>(texture, first());
}

__global__ void through_table(int n, float* const* table) {
  if (blockDim.x == 256) __nanosleep(20000);
  if (first() < n)
    table[0][first()] = blockDim.x == 256 || blockDim.x == 512 ? static_cast<float>(first()) : 2;
}

__global__ void traps(int n, float* y) {
  if (blockDim.x == 64) __trap();
  if (first() < n) y[first()] = 1;
}

__global__ void needs_64_kib(int n, float* y) {
  extern __shared__ float shared[];
  shared[16383] = static_cast<float>(blockDim.x);
  __syncthreads();
  if (first() < n) y[first()] = shared[16383];
}

__global__ void __launch_bounds__(256) bounded(int n, float* y) {
  for (int i = first(); i < n; i += stride()) y[i] = static_cast<float>(blockDim.x);
}

__global__ void cooperative(int n, float* y) {
  for (int i = first(); i < n; i += stride()) y[i] = 1;
  cooperative_groups::this_grid().sync();
  if (first() == 0) y[0] = y[n - 1] + 1;
}

__global__ void spin(unsigned long long nanoseconds) {
  for (unsigned long long slept = 0; slept < nanoseconds; slept += 1000) __nanosleep(1000);
}

}  // namespace

const OwnKernels& own_kernels() {
  static const OwnKernels kernels{accumulate,   gather,  through_table, traps,
                                  needs_64_kib, bounded, cooperative,   spin};
  return kernels;
}

}  // namespace autotune::test
