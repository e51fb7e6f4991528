// One file holds the kernel and its launch site. `cmake --build build --target scale_tune` measures it, and
// the next build picks up the result.
#include <thrust/count.h>
#include <thrust/device_vector.h>

#include <cstdio>

#include <tuned/scale.hpp>

namespace ops {

template <class T, int ITEMS>
__global__ void scale(int n, T a, T* y) {
  const long first = long{blockIdx.x} * blockDim.x * ITEMS + threadIdx.x;
  T values[ITEMS];
  for (int item = 0; item < ITEMS; ++item) {
    if (const long i = first + item * blockDim.x; i < n) values[item] = y[i];
  }
  for (int item = 0; item < ITEMS; ++item) {
    if (const long i = first + item * blockDim.x; i < n) y[i] = a * values[item];
  }
}

}  // namespace ops

int main() {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  for (const int n : {0, 1, 1'000'000, 1'000'003, 50'000'000}) {
    thrust::device_vector<float> y(n, 2.0F);
    float* const data = y.data().get();
    tuned::scale(n, data, [&](auto c) {
      ops::scale<float, c.ITEMS><<<c.grid, c.block, c.shared_bytes>>>(n, 2.5F, data);
      std::printf("n = %d: %u blocks of %u threads, %d items each (%s)\n", n, c.grid.x, c.block.x,
                  static_cast<int>(c.ITEMS), autotune::to_string(c.match));
    });
    if (cudaGetLastError() != cudaSuccess || thrust::count(y.begin(), y.end(), 5.0F) != n) {
      std::printf("n = %d: wrong result\n", n);
      return 1;
    }
  }
}
