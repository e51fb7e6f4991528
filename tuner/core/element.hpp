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
  float8_e4m3,
  float8_e5m2,
};

struct ElementInfo {
  std::string_view name;
  std::string_view cpp_name;
  std::size_t bytes;
  std::int64_t lowest;  // of an integer type, as far as an int64 reaches
  std::int64_t highest;
  double default_rtol;  // 0 for integers, which must match exactly

  [[nodiscard]] constexpr bool is_float() const { return default_rtol > 0; }
  [[nodiscard]] constexpr bool is_float8() const { return is_float() && bytes == 1; }
};

const ElementInfo& info(Element element);
std::vector<std::string> element_names();

/// Whether two types are the same but for their sign. A plain byte may also stand for an 8-bit float.
inline bool is_alike(Element a, Element b) {
  const int floats = (info(a).is_float() ? 1 : 0) + (info(b).is_float() ? 1 : 0);
  return a == b || (info(a).bytes == info(b).bytes && floats <= (info(a).bytes == 1 ? 1 : 0));
}

/// Takes a spec's name (`float32`) or a C++ one (`float`, `unsigned char`).
std::optional<Element> parse_element(std::string_view name);

/// A number, or a vector or a complex number that has several of one type. `float3` has three lanes.
struct DataType {
  Element element = Element::float32;
  std::int64_t lanes = 1;
};

/// Takes what parse_element does, CUDA's vector types, and the usual names of complex numbers.
std::optional<DataType> parse_data_type(std::string_view name);

/// The type that a parameter is or points to, with no qualifier: "float" for "float const*".
std::string_view value_type_of(std::string_view parameter_type);

/// The bits of `value` in a floating-point type, rounded to nearest even.
std::uint64_t float_bits(Element element, double value);
/// The value of those bits.
double float_value(Element element, std::uint64_t bits);

}  // namespace autotune
