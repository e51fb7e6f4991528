// The types of scalars and of buffers' elements. Also compiled by nvcc, so C++17.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace autotune {

enum class Element : std::uint8_t {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  boolean,
  float16,
  bfloat16,
  float32,
  float64,
};

struct ElementInfo {
  std::string_view name;
  std::string_view cpp_name;
  std::size_t bytes;
  std::int64_t lowest;  // of an integer type, as far as an int64 reaches
  std::int64_t highest;
  double default_rtol;  // 0 for integers, which must match exactly

  [[nodiscard]] constexpr bool is_float() const { return default_rtol > 0; }
};

const ElementInfo& info(Element element);
std::vector<std::string> element_names();

/// Whether two types are the same but for their sign.
inline bool is_alike(Element a, Element b) {
  return a == b || (!info(a).is_float() && !info(b).is_float() && info(a).bytes == info(b).bytes);
}

/// Takes a spec's name (`float32`) or a C++ one (`float`, `unsigned char`).
std::optional<Element> parse_element(std::string_view name);

/// The bits of `value` in a floating-point type, rounded to nearest even.
std::uint64_t float_bits(Element element, double value);
/// The value of those bits.
double float_value(Element element, std::uint64_t bits);

}  // namespace autotune
