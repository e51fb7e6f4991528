// What the GPU decides about one element, whose type is known only at run time. The host compiles this too,
// so that those decisions are tested with no GPU.
#pragma once

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "gpu/kernels.hpp"

namespace autotune::device {

template <class To, class From>
AUTOTUNE_HOST_DEVICE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// Reads and writes elements of one type, as the low bytes of a 64-bit word.
struct Codec {
  Element element;
  unsigned bytes;
  bool is_float;
  bool is_signed;

  static Codec of(Element element) {
    const ElementInfo& type = info(element);
    return {element, static_cast<unsigned>(type.bytes), type.is_float(), type.lowest < 0};
  }

  AUTOTUNE_HOST_DEVICE std::uint64_t load(const void* data, std::size_t i) const {
    switch (bytes) {
      case 1: return static_cast<const std::uint8_t*>(data)[i];
      case 2: return static_cast<const std::uint16_t*>(data)[i];
      case 4: return static_cast<const std::uint32_t*>(data)[i];
      default: return static_cast<const std::uint64_t*>(data)[i];
    }
  }

  AUTOTUNE_HOST_DEVICE void store(void* data, std::size_t i, std::uint64_t bits) const {
    switch (bytes) {
      case 1: static_cast<std::uint8_t*>(data)[i] = static_cast<std::uint8_t>(bits); break;
      case 2: static_cast<std::uint16_t*>(data)[i] = static_cast<std::uint16_t>(bits); break;
      case 4: static_cast<std::uint32_t*>(data)[i] = static_cast<std::uint32_t>(bits); break;
      default: static_cast<std::uint64_t*>(data)[i] = bits;
    }
  }

  [[nodiscard]] AUTOTUNE_HOST_DEVICE bool is_poison(std::uint64_t bits) const {
    if (is_float && bytes == 1) return bits == float8_poison_bits;
    return (bits ^ poison_bits) << (64 - 8 * bytes) == 0;
  }

  [[nodiscard]] AUTOTUNE_HOST_DEVICE double value(std::uint64_t bits) const {
    switch (element) {
      case Element::float16: return __half2float(__half_raw{static_cast<unsigned short>(bits)});
      case Element::bfloat16: return same_bits<float>(static_cast<std::uint32_t>(bits << 16U));
      case Element::float32: return same_bits<float>(static_cast<std::uint32_t>(bits));
      case Element::float64: return same_bits<double>(bits);
      case Element::float8_e4m3:
      case Element::float8_e5m2:
        return __half2float(__nv_cvt_fp8_to_halfraw(static_cast<std::uint8_t>(bits), float8_format()));
      default: break;
    }
    const unsigned unused = 64 - 8 * bytes;
    return is_signed ? static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused)
                     : static_cast<double>(bits);
  }

  /// Returns the largest 8-bit float that is at most `real`, or the lowest finite one.
  [[nodiscard]] AUTOTUNE_HOST_DEVICE std::uint64_t float8_below(double real) const {
    const std::uint64_t nearest = __nv_cvt_double_to_fp8(real, __NV_SATFINITE, float8_format());
    if (value(nearest) <= real) return nearest;
    const std::uint64_t lower = real > 0 ? nearest - 1 : nearest + 1;
    return std::isfinite(value(lower)) ? lower : nearest;
  }

  [[nodiscard]] AUTOTUNE_HOST_DEVICE __nv_fp8_interpretation_t float8_format() const {
    return element == Element::float8_e4m3 ? __NV_E4M3 : __NV_E5M2;
  }
};

/// Whether element `i` passes the comparison.
AUTOTUNE_HOST_DEVICE inline bool element_agrees(const Comparison& comparison, const Codec& codec,
                                                std::size_t i) {
  const std::uint64_t got = codec.load(comparison.got, i);
  const std::uint64_t want = codec.load(comparison.want, i);
  if (got == want) return true;
  // Poison is a NaN, but an unwritten element must not pass for a NaN that was computed, nor the reverse.
  if (comparison.exact || (codec.is_float && (codec.is_poison(got) || codec.is_poison(want)))) return false;
  if (!agrees(codec.value(got), codec.value(want), comparison.tolerance)) return false;
  if (comparison.initial == nullptr) return true;
  const double initial = codec.value(codec.load(comparison.initial, i));
  return changes_alike(codec.value(got), codec.value(want), initial, comparison.change);
}

/// Mixes the `lanes` elements of one row into that row's hash.
AUTOTUNE_HOST_DEVICE inline std::uint64_t hash_row(std::uint64_t hash, const Codec& codec, const void* data,
                                                   std::size_t row, std::size_t lanes) {
  for (std::size_t lane = 0; lane < lanes; ++lane)
    hash = random_bits(random_bits(hash, 0), codec.load(data, row * lanes + lane));
  return hash;
}

AUTOTUNE_HOST_DEVICE inline unsigned long long exponent_of(double value) {
  return static_cast<unsigned long long>(static_cast<long long>(std::ilogb(value)));
}

AUTOTUNE_HOST_DEVICE inline void keep_highest(unsigned long long& highest_key, double value) {
  const unsigned long long key = ordered_key(same_bits<unsigned long long>(value));
  if (key > highest_key) highest_key = key;
}

/// Adds an element that began as `initial_bits` and now holds `bits`.
AUTOTUNE_HOST_DEVICE inline void add_element(Summary& summary, const Codec& codec, std::uint64_t bits,
                                             std::uint64_t initial_bits) {
  const bool changed = bits != initial_bits;
  if (!changed && codec.is_poison(bits) && (codec.is_float || codec.bytes > 1)) return;
  const double value = codec.value(bits);
  summary.integer_sum += bits;
  summary.float_sum += value;
  if (!changed) return;
  ++summary.changed;
  if (!std::isnan(value)) ++summary.numbers;
  if (!std::isfinite(value)) return;
  if (!is_small_count(value)) ++summary.inexact;
  keep_highest(summary.highest_key, value);
  keep_highest(summary.lowest_key, -value);
  if (const double change = value - codec.value(initial_bits); std::isfinite(change) && change != 0) {
    ++summary.updates;
    summary.update_exponents += exponent_of(change);
  }
  if (value == 0) return;
  ++summary.nonzero;
  summary.exponents += exponent_of(value);
}

}  // namespace autotune::device
