#pragma once

#include "common.cuh"

namespace builtin {

enum class Logic : int { bit_and, bit_or, bit_xor, shift_left, shift_right };

/// One constant for each of up to three channels.
struct Constants {
  unsigned of_channel[3];
};

/// Combines whole pixels with the constants. The switch is outside the loops, so a thread branches once.
template <int CHANNELS, class T, int COUNT>
__device__ Pack<T, COUNT> apply(Logic logic, Pack<T, COUNT> samples, const Constants& constants) {
  const auto each = [&](auto operation) {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      samples.at[i] = static_cast<T>(operation(samples.at[i], constants.of_channel[i % CHANNELS]));
    }
  };
  constexpr unsigned bits = 8 * sizeof(T);  // a longer shift also gives zero
  switch (logic) {
    case Logic::bit_and: each([](unsigned v, unsigned c) { return v & c; }); break;
    case Logic::bit_or: each([](unsigned v, unsigned c) { return v | c; }); break;
    case Logic::bit_xor: each([](unsigned v, unsigned c) { return v ^ c; }); break;
    case Logic::shift_left: each([](unsigned v, unsigned c) { return v << min(c, bits); }); break;
    case Logic::shift_right: each([](unsigned v, unsigned c) { return v >> min(c, bits); }); break;
  }
  return samples;
}

/// out = in (logic) constant, on a pitched image with interleaved channels. A thread takes PIXELS pixels of a
/// row. Pitches are in bytes. With PIXELS above 1, every row starts at a multiple of 16 bytes.
template <class T, int CHANNELS, int PIXELS>
__global__ void image_logic(unsigned width, unsigned height, Logic logic, Constants constants,
                            const T* __restrict__ in, std::size_t in_pitch, T* __restrict__ out,
                            std::size_t out_pitch) {
  using Pixel = Pack<T, CHANNELS>;
  using Run = Pack<T, CHANNELS * PIXELS>;
  const unsigned x = (blockIdx.x * blockDim.x + threadIdx.x) * PIXELS;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const auto* from = reinterpret_cast<const Pixel*>(reinterpret_cast<const char*>(in) + y * in_pitch) + x;
  auto* to = reinterpret_cast<Pixel*>(reinterpret_cast<char*>(out) + y * out_pitch) + x;

  if (width - x >= PIXELS) {
    *reinterpret_cast<Run*>(to) = apply<CHANNELS>(logic, *reinterpret_cast<const Run*>(from), constants);
  } else {
#pragma unroll 1
    for (unsigned i = 0; i < width - x; ++i) to[i] = apply<CHANNELS>(logic, from[i], constants);
  }
}

}  // namespace builtin
