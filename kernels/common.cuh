// What the built-in kernels share. Like them, it is device code only, so NVRTC compiles it quickly.
#pragma once

#include <cstddef>

namespace builtin {

/// This thread's place in a one-dimensional grid.
__device__ inline std::size_t thread_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

/// The threads in a one-dimensional grid: the step of a grid-stride loop.
__device__ inline std::size_t thread_count() { return std::size_t{gridDim.x} * blockDim.x; }

/// The widest access, of at most 16 bytes, that divides `bytes`.
__host__ __device__ constexpr std::size_t access_bytes(std::size_t bytes) {
  return bytes % 16 == 0 ? 16 : bytes & (~bytes + 1);
}

/// Consecutive elements, aligned so that copying them takes as few instructions as possible.
template <class T, int COUNT>
struct alignas(access_bytes(sizeof(T) * COUNT)) Pack {
  T at[COUNT];
};

}  // namespace builtin
