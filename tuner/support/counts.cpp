#include "support/counts.hpp"

#include <charconv>
#include <numeric>
#include <optional>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using Count = std::optional<std::int64_t>;

Count digits(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || text.front() == '-') return std::nullopt;
  return value;
}

/// value * base^exponent
Count scaled(Count value, Count base, Count exponent) {
  if (!value || !base || !exponent || *exponent > 63) return std::nullopt;
  std::int64_t result = *value;
  for (std::int64_t i = 0; i < *exponent; ++i) {
    if (__builtin_mul_overflow(result, *base, &result)) return std::nullopt;
  }
  return result;
}

/// A decimal times base^exponent, exactly: `1.5M` is whole, `1.5` is not.
Count scaled_decimal(std::string_view text, std::int64_t base, Count exponent) {
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return scaled(digits(text), base, exponent);
  const std::string_view fraction = text.substr(point + 1);
  const Count numerator = digits(std::string(text.substr(0, point)).append(fraction));
  const Count denominator = scaled(1, 10, std::ssize(fraction));
  const Count factor = scaled(1, base, exponent);
  if (!numerator || !denominator || !factor) return std::nullopt;
  // Divide first: 1.5e18 fits, though 15e18 does not.
  const std::int64_t common = std::gcd(*factor, *denominator);
  if (*numerator % (*denominator / common) != 0) return std::nullopt;
  return scaled(*numerator / (*denominator / common), *factor / common, 1);
}

Count count_of(std::string_view text) {
  if (text.empty()) return std::nullopt;
  for (const std::string_view power : {"^", "**"}) {
    if (const std::size_t at = text.find(power); at != std::string_view::npos) {
      return scaled(1, digits(text.substr(0, at)), digits(text.substr(at + power.size())));
    }
  }
  if (const std::size_t at = text.find('e'); at != std::string_view::npos) {
    const std::string_view exponent = text.substr(at + 1);
    return scaled_decimal(text.substr(0, at), 10, digits(exponent.substr(exponent.starts_with('+') ? 1 : 0)));
  }
  if (const std::size_t unit = std::string_view("kmg").find(text.back()); unit != std::string_view::npos) {
    return scaled_decimal(trim(text.substr(0, text.size() - 1)), 1024, static_cast<std::int64_t>(unit) + 1);
  }
  // "1.000" is one in some countries and a thousand in others.
  return digits(text);
}

}  // namespace

std::optional<std::int64_t> try_parse_count(std::string_view text) {
  return count_of(lower_case(trim(text)));
}

std::int64_t parse_count(std::string_view text) {
  if (const Count count = try_parse_count(text)) return *count;
  throw BadInput("'{}' is not a size: write a whole number from 0 to 2^63-1, as 1000000, 1e6, 16M or 2^24",
                 text);
}

}  // namespace autotune
