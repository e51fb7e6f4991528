// The kinds of data that a config is checked on. One random input hides many faults: a maximum barely moves
// when most of it is dropped, and a counter never overflows when the values are spread out.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/pattern.hpp"
#include "core/spec.hpp"

namespace autotune {

/// A buffer that is updated in place and has at most this many elements is treated as an accumulator.
inline constexpr std::uint64_t most_accumulators = 16;

struct TestData {
  enum class Kind : std::uint8_t {
    usual,       // It is what the spec describes, and what is timed.
    zero_start,  // Buffers that are updated in place start at zero, so a small update is all of the value.
    zeros,       // Every element is zero, or the nearest allowed value. That fills one bin of a histogram.
    counting,    // A few ones lie among zeros. A float sums those exactly, so no block's share can hide.
    wide,        // The values are positive, and of many magnitudes.
    negative,    // The same, but they are negative.
    spike,       // The largest and the smallest value each occur once, side by side.
    infinities,
    nans,
    uniform,  // The caller has made the inputs constant or extreme. Rounding errors then add up and do not
              // cancel.
  };
  Kind kind = Kind::usual;
  double spike_at = 1;  // It runs from 0 for the first element to 1 for the last.

  auto operator<=>(const TestData&) const = default;
};

/// The end of a sentence such as "it is wrong on ...".
std::string_view describe(TestData::Kind kind);

/// Whether that kind gives the buffer other contents than the usual ones. A `fill` and a `file` never change,
/// and all values stay within a `range`.
bool varies(const Buffer& buffer, TestData::Kind kind);

/// The contents of a buffer of `count` elements whose data is made up.
Pattern elements_pattern(const Buffer& buffer, std::uint64_t count, std::uint64_t seed, TestData data);

/// The contents of the guard bands around the buffer. They vary with the kind of data, because a stray read
/// of NaN shows in a sum but not in a comparison.
Pattern guard_pattern(const Buffer& buffer, std::uint64_t seed, TestData::Kind kind);

/// The word that fills shared memory before a checked launch. It alternates from one `turn` to the next, so a
/// kernel that reads an element which it has not written gives differing outputs.
std::uint32_t stale_shared_word(std::uint64_t turn);

}  // namespace autotune
