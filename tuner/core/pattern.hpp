// A recipe for the contents of a buffer. The GPU's fill runs this code, so it is C++17.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/random_bits.hpp"

namespace autotune {

struct Pattern {
  enum class Kind : std::uint8_t {
    constant,
    any_bits,
    range,       // The values are uniform in [low, high).
    magnitudes,  // The values run from `low` to `high`, which have one sign, with a uniform logarithm.
    offsets,     // The values rise from 0 to `high`, as the starts of a sparse matrix's rows do.
  };
  Kind kind = Kind::constant;
  std::uint64_t bits = 0;  // the constant, or the seed
  double low = 0;
  double high = 0;

  /// Marked elements hold one of two other values. With a period, one element in each run of that length is
  /// marked. The element at `first_mark_at` and the one at `second_mark_at` are marked as well.
  static constexpr std::uint64_t nowhere = ~std::uint64_t{0};
  std::uint64_t first_mark = 0;
  std::uint64_t second_mark = 0;
  std::uint64_t period = 0;
  std::uint64_t first_mark_at = nowhere;
  std::uint64_t second_mark_at = nowhere;

  /// `offsets` divide `high` items among this many rows. Within each run of `uneven_rows`, each half gets a
  /// random share, which is off by up to `skew` of an even one.
  std::uint64_t rows = 0;
  std::uint64_t uneven_rows = 0;
  double skew = 0;

  /// 1 or 2 for an element that holds that mark, and otherwise 0. The places do not depend on the seed, so
  /// the marks of two buffers meet in a dot product.
  [[nodiscard]] AUTOTUNE_HOST_DEVICE int mark_of(std::uint64_t index) const {
    if (index == first_mark_at) return 1;
    if (index == second_mark_at) return 2;
    if (period == 0 || index % period != random_bits(0, index / period) % period) return 0;
    return 1 + static_cast<int>(index / period % 2);
  }

  /// The value of an unmarked element of a `range` or of `magnitudes`.
  [[nodiscard]] AUTOTUNE_HOST_DEVICE double real_at(std::uint64_t index) const {
    const double unit = static_cast<double>(random_bits(bits, index) >> 11U) * 0x1p-53;
    return kind == Kind::range ? low + unit * (high - low) : low * exp2(unit * log2(high / low));
  }

  /// Finds where a row starts by halving the rows, so that no element needs the sum of those before it.
  [[nodiscard]] AUTOTUNE_HOST_DEVICE std::uint64_t offset_at(std::uint64_t row) const {
    std::uint64_t start = 0;
    auto items = static_cast<std::uint64_t>(high);
    if (row >= rows) return items;
    for (std::uint64_t first = 0, count = rows; row != first;) {
      const std::uint64_t half = count / 2;
      const double swing = static_cast<double>(random_bits(bits, first + half) >> 11U) * 0x1p-52 - 1;
      const double share = static_cast<double>(half) / static_cast<double>(count) *
                           (count > uneven_rows ? 1 : 1 + skew * swing);
      const auto lower_items = static_cast<std::uint64_t>(rint(share * static_cast<double>(items)));
      const bool is_lower = row < first + half;
      start += is_lower ? 0 : lower_items;
      first += is_lower ? 0 : half;
      items = is_lower ? lower_items : items - lower_items;
      count = is_lower ? half : count - half;
    }
    return start;
  }
};

}  // namespace autotune
