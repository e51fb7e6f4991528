// Tunes a kernel with its real arguments, then launches it with the winner.
#include <cstdio>

#include <autotune/tune.hpp>

__global__ void count_up(int n, float* y) {
  if (const long i = long{blockIdx.x} * blockDim.x + threadIdx.x; i < n) y[i] = static_cast<float>(i);
}

int main() {
  const int n = 1'000'000;
  float* y = nullptr;
  if (cudaMalloc(&y, n * sizeof(float)) != cudaSuccess) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  const auto result = autotune::tune("count_up", count_up, autotune::threads(n).output(y, n), n, y);
  std::printf("%u threads: %.1f us, from %.1f\n", result.config.block.x, result.time_us, result.baseline_us);
  return result.config.launch(count_up, nullptr, n, y) == cudaSuccess && cudaFree(y) == cudaSuccess ? 0 : 1;
}
