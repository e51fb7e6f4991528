#include "helpers/gpu.hpp"

#include <cuda_runtime_api.h>

#include "support/folders.hpp"

namespace autotune::test {

bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

bool gpu_is_required() { return environment("AUTOTUNE_REQUIRE_GPU") == "1"; }

}  // namespace autotune::test
