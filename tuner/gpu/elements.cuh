// Device code for elements whose type is known only at run time.
#pragma once

#include <cuda_fp16.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gpu/cuda.hpp"
#include "core/agreement.hpp"
#include "core/element.hpp"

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

/// An Element, with what device code needs to know of it.
struct Codec {
  Element element;
  unsigned bytes;
  bool is_float;
  bool is_signed;

  static Codec of(Element element) {
    const ElementInfo& type = info(element);
    return {element, static_cast<unsigned>(type.bytes), type.is_float(), type.lowest < 0};
  }

  __device__ std::uint64_t load(const void* data, std::size_t i) const {
    switch (bytes) {
      case 1: return static_cast<const std::uint8_t*>(data)[i];
      case 2: return static_cast<const std::uint16_t*>(data)[i];
      case 4: return static_cast<const std::uint32_t*>(data)[i];
      default: return static_cast<const std::uint64_t*>(data)[i];
    }
  }

  __device__ void store(void* data, std::size_t i, std::uint64_t bits) const {
    switch (bytes) {
      case 1: static_cast<std::uint8_t*>(data)[i] = static_cast<std::uint8_t>(bits); break;
      case 2: static_cast<std::uint16_t*>(data)[i] = static_cast<std::uint16_t>(bits); break;
      case 4: static_cast<std::uint32_t*>(data)[i] = static_cast<std::uint32_t>(bits); break;
      default: static_cast<std::uint64_t*>(data)[i] = bits;
    }
  }

  [[nodiscard]] __device__ bool is_poison(std::uint64_t bits) const {
    return (bits ^ poison_bits) << (64 - 8 * bytes) == 0;
  }

  [[nodiscard]] __device__ double value(std::uint64_t bits) const {
    switch (element) {
      case Element::float16: return __half2float(__ushort_as_half(static_cast<unsigned short>(bits)));
      case Element::bfloat16: return __uint_as_float(static_cast<unsigned>(bits << 16U));
      case Element::float32: return __uint_as_float(static_cast<unsigned>(bits));
      case Element::float64: return __longlong_as_double(static_cast<long long>(bits));
      default: break;
    }
    const unsigned unused = 64 - 8 * bytes;
    return is_signed ? static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused)
                     : static_cast<double>(bits);
  }

  /// Of a floating-point type, rounded down so that a value below a range's end stays below it.
  [[nodiscard]] __device__ std::uint64_t bits_below(double value) const {
    if (element == Element::float64) return static_cast<std::uint64_t>(__double_as_longlong(value));
    const float single = __double2float_rd(value);
    if (element == Element::float16) return __half_as_ushort(__float2half_rd(single));
    const unsigned bits = __float_as_uint(single);
    return element == Element::float32 ? bits : (bits + (single < 0 ? 0xffffU : 0)) >> 16U;
  }
};

}  // namespace autotune::device
