#include "core/test_data.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/agreement.hpp"

namespace autotune {
namespace {

using DataKind = TestData::Kind;

/// The values that a buffer may hold.
class AllowedValues {
 public:
  explicit AllowedValues(const Buffer& buffer)
      : element_(buffer.element), is_float_(info(element_).is_float()) {
    if (buffer.data.kind == Data::Kind::range) {
      low = buffer.data.low;
      high = buffer.data.high;
    } else if (is_float_) {
      // Sums and products of such values stay finite.
      high = element_ == Element::float16 || info(element_).is_float8() ? 8 : 1024;
      low = -high;
    } else {
      constexpr double exact_in_a_double = 0x1p53;
      low = std::max(static_cast<double>(info(element_).lowest), -exact_in_a_double);
      high = std::min(static_cast<double>(info(element_).highest) + 1, exact_in_a_double);
    }
  }

  [[nodiscard]] bool has(double value) const { return low <= value && value < high; }
  /// A float's largest is a little below `high`, so that it is still below after rounding.
  [[nodiscard]] double largest() const { return is_float_ ? high - (high - low) / 64 : high - 1; }
  [[nodiscard]] double smallest() const { return is_float_ && low != 0 ? low + (high - low) / 64 : low; }
  [[nodiscard]] double nearest_to(double value) const {
    return has(value) ? value : std::clamp(value, smallest(), largest());
  }

  [[nodiscard]] std::uint64_t bits(double value) const {
    if (is_float_) {
      const std::uint64_t nearest = float_bits(element_, value);
      // An 8-bit float is so coarse that rounding may carry a value to the end of the range.
      const double rounded = float_value(element_, nearest);
      if (!has(value) || rounded < high) return nearest;
      return rounded > 0 ? nearest - 1 : nearest + 1;
    }
    return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                     : static_cast<std::uint64_t>(value);
  }

  double low = 0;
  double high = 0;

 private:
  Element element_;
  bool is_float_;
};

Pattern usual_pattern(const Buffer& buffer, std::uint64_t seed) {
  const Data& data = buffer.data;
  if (data.kind == Data::Kind::poison)
    return {Pattern::Kind::constant, info(buffer.element).is_float8() ? float8_poison_bits : poison_bits};
  if (data.kind == Data::Kind::fill) return {Pattern::Kind::constant, data.bits};
  if (data.kind == Data::Kind::range) return {Pattern::Kind::range, seed, data.low, data.high};
  return {info(buffer.element).is_float() ? Pattern::Kind::range : Pattern::Kind::any_bits, seed, -1, 1};
}

/// The usual rows are up to five times as long as the mean. Wide data has rows that outgrow any block.
Pattern offsets_pattern(const Buffer& buffer, std::uint64_t count, std::uint64_t seed, DataKind kind) {
  Pattern pattern{Pattern::Kind::offsets, seed, 0, buffer.data.high};
  pattern.rows = std::max<std::uint64_t>(count, 1) - 1;
  pattern.uneven_rows = kind == DataKind::wide ? 1024 : 16;
  if (kind != DataKind::zeros) pattern.skew = kind == DataKind::wide ? 1 : 0.5;
  return pattern;
}

Pattern counting_pattern(const Buffer& buffer, std::uint64_t count, std::uint64_t seed) {
  const AllowedValues allowed(buffer);
  // Integers are compared exactly anyway. Small ones make flags true and neighbours equal.
  if (!info(buffer.element).is_float()) {
    const double low = allowed.nearest_to(0);
    return {Pattern::Kind::range, seed, low, std::min(low + 4, allowed.high)};
  }
  Pattern pattern{Pattern::Kind::constant, allowed.bits(allowed.nearest_to(0))};
  pattern.first_mark = pattern.second_mark = allowed.bits(allowed.has(1) ? 1 : allowed.nearest_to(0.5));
  // Each run of 32 elements gets a one. Large buffers get fewer, so that the sum passes `is_small_count`.
  pattern.period = std::max<std::uint64_t>(32, count >> 17U);
  pattern.first_mark_at = 0;
  pattern.second_mark_at = count - 1;
  return pattern;
}

Pattern magnitudes_pattern(const Buffer& buffer, std::uint64_t seed, bool is_negative) {
  const AllowedValues allowed(buffer);
  const double sign = is_negative ? -1 : 1;
  const double greatest = sign * (is_negative ? allowed.smallest() : allowed.largest());
  const double nearest_to_zero = sign * (is_negative ? allowed.largest() : allowed.smallest());
  const double least = std::max(nearest_to_zero, info(buffer.element).is_float() ? greatest * 0x1p-20 : 1);
  if (least >= greatest) return usual_pattern(buffer, ~seed);
  return {Pattern::Kind::magnitudes, seed, sign * least, sign * greatest};
}

Pattern spike_pattern(const Buffer& buffer, std::uint64_t count, std::uint64_t seed, double spike_at) {
  const AllowedValues allowed(buffer);
  // Values of one sign cannot cancel, and both spikes stand out whether or not the kernel takes magnitudes.
  const double floor = allowed.largest() > 0 ? allowed.nearest_to(0) : allowed.smallest();
  const double span = allowed.largest() - floor;
  Pattern pattern{Pattern::Kind::range, seed, floor + span / 256, floor + span / 128};
  if (!info(buffer.element).is_float()) {
    pattern.low = std::min(std::ceil(pattern.low), allowed.largest());
    pattern.high = std::max(std::ceil(pattern.high), pattern.low + 1);
  }
  pattern.first_mark = allowed.bits(allowed.largest());
  pattern.second_mark = allowed.bits(floor);
  pattern.first_mark_at =
      static_cast<std::uint64_t>(spike_at * static_cast<double>(std::max<std::uint64_t>(count, 1) - 1));
  pattern.second_mark_at = pattern.first_mark_at > 0 ? pattern.first_mark_at - 1 : 1;
  return pattern;
}

}  // namespace

std::string_view describe(TestData::Kind kind) {
  constexpr std::array<std::string_view, 10> descriptions{
      "the usual data",    "outputs that start at zero", "zeros",
      "zeros and ones",    "a wide range of magnitudes", "negative data",
      "data with a spike", "data with infinities",       "data with NaN",
      "uniform data"};
  return descriptions.at(static_cast<std::size_t>(kind));
}

bool varies(const Buffer& buffer, TestData::Kind kind) {
  // As an integer, poison may be the right result, and then only another start shows that it was skipped.
  if (buffer.data.kind == Data::Kind::poison)
    return kind == DataKind::zero_start && buffer.is_compared() && !info(buffer.element).is_float();
  if (buffer.data.kind == Data::Kind::offsets) return kind == DataKind::zeros || kind == DataKind::wide;
  const bool is_unbounded = buffer.data.kind == Data::Kind::random;
  if (!is_unbounded && buffer.data.kind != Data::Kind::range) return false;
  switch (kind) {
    case DataKind::usual:
    case DataKind::uniform: return false;
    case DataKind::zero_start: return buffer.is_compared() && info(buffer.element).is_float();
    case DataKind::negative: return AllowedValues(buffer).low < 0;
    case DataKind::infinities:
    case DataKind::nans: return is_unbounded && info(buffer.element).is_float();
    default: return true;
  }
}

Pattern elements_pattern(const Buffer& buffer, std::uint64_t count, std::uint64_t seed, TestData data) {
  if (buffer.data.kind == Data::Kind::offsets) return offsets_pattern(buffer, count, seed, data.kind);
  Pattern pattern = usual_pattern(buffer, seed);
  if (!varies(buffer, data.kind)) return pattern;
  const AllowedValues allowed(buffer);
  // A small buffer that is updated in place is an accumulator. Marks there would hide what the kernel adds.
  const bool is_accumulator = buffer.is_compared() && count <= most_accumulators;
  if (is_accumulator && data.kind >= DataKind::spike) return pattern;
  switch (data.kind) {
    case DataKind::counting: return counting_pattern(buffer, count, seed);
    case DataKind::wide:
    case DataKind::negative: return magnitudes_pattern(buffer, seed, data.kind == DataKind::negative);
    case DataKind::spike: return spike_pattern(buffer, count, seed, data.spike_at);
    case DataKind::infinities:
    case DataKind::nans: break;
    default: return {Pattern::Kind::constant, allowed.bits(allowed.nearest_to(0))};
  }
  const bool is_nan = data.kind == DataKind::nans;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  pattern.first_mark = allowed.bits(is_nan ? std::numeric_limits<double>::quiet_NaN() : infinity);
  pattern.second_mark = allowed.bits(is_nan ? -0.0 : -infinity);
  pattern.period = 251;
  return pattern;
}

Pattern guard_pattern(const Buffer& buffer, std::uint64_t seed, TestData::Kind kind) {
  // The guard bands of written buffers differ from buffer to buffer, so that a stray copy or update shows.
  if (!info(buffer.element).is_float()) {
    if (buffer.is_written() || kind != DataKind::zeros) return {Pattern::Kind::any_bits, ~seed};
    return {Pattern::Kind::constant, ~std::uint64_t{0}};
  }
  constexpr double huge = 30'000;
  if (kind == DataKind::wide || kind == DataKind::spike) return {Pattern::Kind::range, ~seed, huge, 2 * huge};
  if (kind == DataKind::negative) return {Pattern::Kind::range, ~seed, -2 * huge, -huge};
  if (buffer.is_written() || kind == DataKind::zeros) return {Pattern::Kind::range, ~seed, -2, 2};
  return {Pattern::Kind::constant, ~std::uint64_t{0}};  // It is a NaN in every type.
}

std::uint32_t stale_shared_word(std::uint64_t turn) {
  // Each is huge as an integer and as a float of any width, and the two have opposite signs.
  return turn % 2 == 0 ? 0x7b7b7b7bU : 0xfafafafaU;
}

}  // namespace autotune
