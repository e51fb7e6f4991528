// How the tuner's own kernels divide a buffer among their threads.
#pragma once

#include <algorithm>
#include <cstddef>

#include "gpu/cuda.hpp"

namespace autotune::device {

inline constexpr unsigned block_threads = 256;

/// Enough blocks for `items`, and no more than keep the GPU full.
inline unsigned grid_for(std::size_t items) {
  const auto resident = static_cast<std::size_t>(attribute(cudaDevAttrMultiProcessorCount)) * 8;
  return static_cast<unsigned>(
      std::clamp<std::size_t>((items + block_threads - 1) / block_threads, 1, resident));
}

__device__ inline std::size_t first_item() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline std::size_t item_stride() { return std::size_t{gridDim.x} * blockDim.x; }

}  // namespace autotune::device
