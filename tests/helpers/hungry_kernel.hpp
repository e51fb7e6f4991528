#pragma once

#include <string>

namespace autotune::test {

/// The source of `k(int n, float* y)`, whose register count follows its launch bounds. `attributes` go in its
/// declaration, and `extra` is a statement at its end.
inline std::string hungry_kernel(const std::string& attributes = "", const std::string& extra = "") {
  return "extern \"C\" __global__ void " + attributes + R"( k(int n, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float v[40];
#pragma unroll
  for (int j = 0; j < 40; ++j) v[j] = y[i] + j;
  for (int step = 0; step < n; ++step) {
#pragma unroll
    for (int j = 0; j < 40; ++j) v[j] = v[j] * v[(j + 7) % 40] + 1;
  }
  float sum = 0;
#pragma unroll
  for (int j = 0; j < 40; ++j) sum += v[j];
  y[i] = sum;
  )" + extra +
         "\n}\n";
}

}  // namespace autotune::test
