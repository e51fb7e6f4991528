// Two kernels sum the rows of a matrix. One suits short rows and the other long ones, and each may index with
// 32 or 64 bits. `cmake --build build --target row_sums_tune` races all four.
#include <thrust/count.h>
#include <thrust/device_vector.h>

#include <cstdio>
#include <utility>

template <class Index>
__global__ void thread_per_row(int rows, int columns, const float* matrix, float* sums) {
  const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= static_cast<Index>(rows)) return;
  float sum = 0;
  for (int column = 0; column < columns; ++column) sum += matrix[row * columns + column];
  sums[row] = sum;
}

template <class Index>
__global__ void warp_per_row(int rows, int columns, const float* matrix, float* sums) {
  const Index row = Index{blockIdx.x} * (blockDim.x / 32) + threadIdx.x / 32;
  if (row >= static_cast<Index>(rows)) return;
  float sum = 0;
  for (int column = static_cast<int>(threadIdx.x % 32); column < columns; column += 32)
    sum += matrix[row * columns + column];
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) sums[row] = sum;
}

// The header names the kernels, so it comes after them.
#include <tuned/row_sums.hpp>

int main() {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  for (const std::pair<int, int>& size : {std::pair(4096, 2048), {1'000'000, 4}, {777, 3001}, {1, 1}}) {
    const int rows = size.first;
    const int columns = size.second;
    const thrust::device_vector<float> matrix(static_cast<std::size_t>(rows) * columns, 1.0F);
    thrust::device_vector<float> sums(rows);
    tuned::row_sums(rows, columns, matrix.data().get(), sums.data().get(), [&](auto c) {
      using Index = typename decltype(c)::INDEX;
      c.launch(c.kernel, nullptr, rows, columns, matrix.data().get(), sums.data().get());
      std::printf("%d x %d: a %s for each row, %zu-bit indices (%s)\n", rows, columns,
                  c.kernel == &warp_per_row<Index> ? "warp" : "thread", 8 * sizeof(Index),
                  autotune::to_string(c.match));
    });
    if (thrust::count(sums.begin(), sums.end(), static_cast<float>(columns)) != rows) {
      std::printf("%d x %d: wrong result\n", rows, columns);
      return 1;
    }
  }
}
