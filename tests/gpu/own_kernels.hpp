// Kernels of the test program itself. The tests are C++20, which CMake cannot ask of nvcc, so they take
// addresses.
#pragma once

#include <cuda_runtime_api.h>

namespace autotune::test {

struct Accessor {
  int size;
  float* data;
};

struct OwnKernels {
  /// y += x, by a stride loop.
  void (*accumulate)(int n, const float* x, float* y);
  /// out = 2 * texture, one element a thread. Slow at block 256.
  void (*gather)(cudaTextureObject_t texture, Accessor out);
  /// table[0][i] = i, but only at block 256, which is slow, and at 512.
  void (*through_table)(int n, float* const* table);
  /// y = 1, and a trap at block 64.
  void (*traps)(int n, float* y);
  /// y = blockDim.x, by way of the last float of 64 KiB of dynamic shared memory.
  void (*needs_64_kib)(int n, float* y);
  /// y = blockDim.x, by a stride loop, with __launch_bounds__(256).
  void (*bounded)(int n, float* y);
  /// y = 1, and then y[0] = y[n - 1] + 1 after a sync of the grid.
  void (*cooperative)(int n, float* y);
  /// Keeps the GPU busy for that long.
  void (*spin)(unsigned long long nanoseconds);
};

const OwnKernels& own_kernels();

}  // namespace autotune::test

/// Tunes a kernel that was built for sm_75 alone.
void tune_foreign_kernel(float* y);
