// Decides whether an output matches the baseline's. nvcc compiles this for the GPU too, so it is C++17.
#pragma once

#include <cstdint>

#include "core/random_bits.hpp"

namespace autotune {

/// Every element of an `out` buffer starts as the low bytes of this. It is a NaN in each wider floating-point
/// type, with a payload that no arithmetic produces.
inline constexpr std::uint64_t poison_bits = 0xfffdfffdfffdffa5ULL;
/// An 8-bit float starts as this NaN instead. A conversion gives the other one, 0x7f.
inline constexpr std::uint64_t float8_poison_bits = 0xff;

struct Tolerance {
  double rtol = 0;
  double atol = 0;
  double most = 1.7976931348623157e308;  // No difference above this passes, whatever the other two allow.
};

/// For a buffer that is updated in place. An update may be far below the tolerance on the value itself.
struct ChangeTolerance {
  double rounding = 0;  // It is relative to the value. With 0, the change is not judged.
  double atol = 0;
  double typical_change = 0;
};

AUTOTUNE_HOST_DEVICE constexpr double magnitude_of(double value) { return value < 0 ? -value : value; }

/// NaN equals only NaN, and an infinity only itself.
AUTOTUNE_HOST_DEVICE constexpr bool agrees(double got, double want, Tolerance tolerance) {
  if (got != got || want != want) return got != got && want != want;  // NOLINT(misc-redundant-expression)
  if (got == want) return true;
  const double difference = magnitude_of(got - want);
  return difference <= tolerance.most && difference <= tolerance.atol + tolerance.rtol * magnitude_of(want);
}

/// Whether an element whose value `agrees` has also changed by the same amount as the reference's. Atomics
/// round a small update differently on each run, so 5% is allowed. Skipped work is off by 100%.
AUTOTUNE_HOST_DEVICE constexpr bool changes_alike(double got, double want, double initial,
                                                  ChangeTolerance tolerance) {
  const double difference = magnitude_of(got - want);
  const double rounding =
      tolerance.rounding *
      (magnitude_of(want) > magnitude_of(initial) ? magnitude_of(want) : magnitude_of(initial));
  // A NaN or an infinity fails this comparison, and is left to `agrees`.
  const bool is_beyond_rounding = difference > rounding + tolerance.atol;
  if (tolerance.rounding == 0 || !is_beyond_rounding) return true;
  if (got == initial || want == initial) return false;
  return !(difference > 0.05 * (magnitude_of(want - initial) + tolerance.typical_change));
}

/// Statistics that the GPU gathers in one pass over an output buffer.
struct Summary {
  unsigned long long changed = 0;      // elements that differ from what the buffer started with
  unsigned long long numbers = 0;      // those of them that are not NaN
  unsigned long long nonzero = 0;      // those of them that are finite and not zero
  unsigned long long exponents = 0;    // the sum of their binary exponents, in two's complement
  unsigned long long integer_sum = 0;  // of all but poisoned elements
  double float_sum = 0;
  unsigned long long updates = 0;           // changed elements that were finite before, and are still
  unsigned long long update_exponents = 0;  // the sum of the binary exponents of their changes
  unsigned long long inexact = 0;           // changed elements that are not `is_small_count`
  /// The extremes of the finite changed elements, each as an `ordered_key`. The lowest is of the negated
  /// values.
  unsigned long long highest_key = 0;
  unsigned long long lowest_key = 0;
};

/// Whether a value could be a count of ones or halves that a float sums with no rounding, in any order.
AUTOTUNE_HOST_DEVICE constexpr bool is_small_count(double value) {
  return magnitude_of(value) < 0x1p18 && 2 * value == static_cast<double>(static_cast<long long>(2 * value));
}

/// Maps the bits of a double to an integer that sorts as the double does, and is never 0.
AUTOTUNE_HOST_DEVICE constexpr unsigned long long ordered_key(unsigned long long bits) {
  return bits >> 63U == 1 ? ~bits : bits | 1ULL << 63U;
}

}  // namespace autotune
