// The little of CUDA that every benchmark needs.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace autotune::benchmarks {

/// The exit status that CTest and Automake read as "skipped".
inline constexpr int exit_skipped = 77;

inline void check(cudaError_t status, const std::string& what) {
  if (status != cudaSuccess) throw std::runtime_error(what + ": " + cudaGetErrorString(status));
}

/// Empty if there is none.
inline std::string gpu_name() {
  cudaDeviceProp properties{};
  return cudaGetDeviceProperties(&properties, 0) == cudaSuccess ? static_cast<const char*>(properties.name)
                                                                : "";
}

/// A handle of the CUDA runtime, with the function that releases it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

}  // namespace autotune::benchmarks
