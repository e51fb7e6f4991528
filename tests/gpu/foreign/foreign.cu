#include <autotune/tune.hpp>

namespace {
__global__ void only_for_turing(float* y) { y[threadIdx.x] = 1; }
}  // namespace

void tune_foreign_kernel(float* y) {
  autotune::tune("foreign", only_for_turing, autotune::threads(256).output(y, 256), y);
}
