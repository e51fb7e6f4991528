// CUB's BlockReduce needs the block size at compile time. With this one, all block sizes share a compile.
#pragma once

namespace builtin {

constexpr unsigned warp_size = 32;

struct Sum {
  static constexpr float identity = 0.0F;
  __device__ static float combine(float a, float b) { return a + b; }
};

struct Max {
  static constexpr float identity = -3.402823466e38F;
  __device__ static float combine(float a, float b) { return fmaxf(a, b); }
};

template <class Op>
__device__ float warp_reduce(float value) {
#pragma unroll
  for (unsigned distance = warp_size / 2; distance > 0; distance /= 2) {
    value = Op::combine(value, __shfl_xor_sync(0xffffffffU, value, distance));
  }
  return value;
}

/// Gives every thread the result. The block is one-dimensional and a whole number of warps.
/// `partials` is shared memory with a float for each warp; synchronise before using it again.
template <class Op>
__device__ float block_reduce(float value, float* partials) {
  const unsigned lane = threadIdx.x % warp_size;
  value = warp_reduce<Op>(value);
  if (lane == 0) partials[threadIdx.x / warp_size] = value;
  __syncthreads();
  return warp_reduce<Op>(lane < blockDim.x / warp_size ? partials[lane] : Op::identity);
}

}  // namespace builtin
