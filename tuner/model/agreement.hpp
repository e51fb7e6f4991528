// When an output counts as the reference's. The GPU's comparison runs this code, so it is C++17.
#pragma once

#include <cstdint>

#include "model/mix.hpp"

namespace autotune {

/// Every element of an `out` buffer starts as the low bytes of this. It is a NaN in each floating-point type,
/// with a payload that no arithmetic produces.
inline constexpr std::uint64_t poison_bits = 0xfffdfffdfffdffa5ULL;

struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

/// NaN equals only NaN, and an infinity only itself.
AUTOTUNE_HOST_DEVICE constexpr bool agrees(double got, double want, Tolerance tolerance) {
  if (got != got || want != want) return got != got && want != want;  // NOLINT(misc-redundant-expression)
  if (got == want) return true;
  const double difference = got > want ? got - want : want - got;
  constexpr double largest = 1.7976931348623157e308;
  return difference <= largest && difference <= tolerance.atol + tolerance.rtol * (want < 0 ? -want : want);
}

/// One pass over an output.
struct Summary {
  unsigned long long changed = 0;      // elements that differ from what the buffer started with
  unsigned long long numbers = 0;      // those of them that are not NaN
  unsigned long long nonzero = 0;      // those of them that are finite and not zero
  unsigned long long exponents = 0;    // the sum of their binary exponents, in two's complement
  unsigned long long integer_sum = 0;  // of all but poisoned elements
  double float_sum = 0;
};

}  // namespace autotune
