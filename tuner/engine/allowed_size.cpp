#include "engine/allowed_size.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace autotune {
namespace {

/// The values to try in place of `wanted`, in ascending order.
std::set<std::int64_t> values_from(std::int64_t wanted, std::int64_t known) {
  constexpr std::int64_t neighbours = 32;
  constexpr std::int64_t most_divisors_tried = 1 << 16;
  std::set<std::int64_t> values{static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(wanted)))};
  for (std::int64_t step = 0; step < neighbours; ++step) values.insert(wanted + step);
  for (std::int64_t divisor = 1; divisor <= most_divisors_tried && divisor * divisor <= known; ++divisor) {
    if (known % divisor != 0) continue;
    for (const std::int64_t unit : {divisor, known / divisor})
      values.insert((wanted + unit - 1) / unit * unit);
  }
  // This has the remainders that `known` has, for a condition such as "(n - 2) % 64 == 0".
  for (std::int64_t unit = neighbours * 2; unit <= known; unit *= 2)
    values.insert(wanted + ((known - wanted) % unit + unit) % unit);
  return values;
}

}  // namespace

std::optional<Values> round_up_to_allowed(const Values& wanted, const Values& known, std::size_t axes,
                                          const std::function<bool(const Values&)>& is_allowed) {
  if (is_allowed(wanted)) return wanted;

  // First move one axis at a time, passing only through sizes that are allowed.
  Values size = known;
  bool is_large_enough = true;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    for (const std::int64_t value : values_from(wanted[axis].value, known[axis].value)) {
      Values next = size;
      next[axis].value = value;
      if (!is_allowed(next)) continue;
      size = std::move(next);
      break;
    }
    is_large_enough = is_large_enough && size[axis].value >= wanted[axis].value;
  }
  if (size != known && is_large_enough) return size;

  // A condition such as "w == h" ties the axes together, so they move in proportion.
  const auto scaled = [&](std::int64_t first) {
    __extension__ using Wide = __int128;
    Values next = known;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const Wide value = Wide{known[axis].value} * first / std::max<std::int64_t>(known[0].value, 1);
      next[axis].value = static_cast<std::int64_t>(std::min<Wide>(value, INT64_MAX));
    }
    return next;
  };
  for (const std::int64_t first : values_from(wanted[0].value, known[0].value)) {
    Values next = scaled(first);
    if (std::ranges::equal(next, wanted, std::greater_equal()) && is_allowed(next)) return next;
  }
  return std::nullopt;
}

}  // namespace autotune
