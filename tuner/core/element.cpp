#include "core/element.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace autotune {
namespace {

template <class T>
constexpr ElementInfo integer(std::string_view name, std::string_view cpp_name) {
  constexpr std::uint64_t highest = std::min<std::uint64_t>(std::numeric_limits<T>::max(), INT64_MAX);
  return {name, cpp_name, sizeof(T), std::numeric_limits<T>::min(), static_cast<std::int64_t>(highest), 0};
}

// The tolerances allow for a reordered sum, which is what a launch configuration legitimately changes.
constexpr std::array<ElementInfo, 15> elements{{
    integer<std::int8_t>("int8", "signed char"),
    integer<std::uint8_t>("uint8", "unsigned char"),
    integer<std::int16_t>("int16", "short"),
    integer<std::uint16_t>("uint16", "unsigned short"),
    integer<std::int32_t>("int32", "int"),
    integer<std::uint32_t>("uint32", "unsigned int"),
    integer<std::int64_t>("int64", "long"),
    integer<std::uint64_t>("uint64", "unsigned long"),
    integer<bool>("bool", "bool"),
    {"float16", "__half", 2, 0, 0, 4e-3},
    {"bfloat16", "__nv_bfloat16", 2, 0, 0, 2e-2},
    {"float32", "float", 4, 0, 0, 1e-4},
    {"float64", "double", 8, 0, 0, 1e-10},
    {"float8_e4m3", "__nv_fp8_e4m3", 1, 0, 0, 0.125},
    {"float8_e5m2", "__nv_fp8_e5m2", 1, 0, 0, 0.25},
}};

constexpr std::array<std::pair<std::string_view, Element>, 7> other_spellings{{
    {"char", Element::int8},
    {"unsigned", Element::uint32},
    {"long long", Element::int64},
    {"unsigned long long", Element::uint64},
    {"size_t", Element::uint64},
    {"half", Element::float16},
    {"nv_bfloat16", Element::bfloat16},
}};

/// A vector's name is one of these and its number of lanes.
constexpr std::array<std::pair<std::string_view, Element>, 12> vector_stems{{
    {"char", Element::int8},
    {"uchar", Element::uint8},
    {"short", Element::int16},
    {"ushort", Element::uint16},
    {"int", Element::int32},
    {"uint", Element::uint32},
    {"long", Element::int64},
    {"ulong", Element::uint64},
    {"longlong", Element::int64},
    {"ulonglong", Element::uint64},
    {"float", Element::float32},
    {"double", Element::float64},
}};

constexpr std::array<std::pair<std::string_view, DataType>, 15> other_vectors{{
    {"half2", {Element::float16, 2}},
    {"__half2", {Element::float16, 2}},
    {"nv_bfloat162", {Element::bfloat16, 2}},
    {"__nv_bfloat162", {Element::bfloat16, 2}},
    {"__nv_fp8x2_e4m3", {Element::float8_e4m3, 2}},
    {"__nv_fp8x4_e4m3", {Element::float8_e4m3, 4}},
    {"__nv_fp8x2_e5m2", {Element::float8_e5m2, 2}},
    {"__nv_fp8x4_e5m2", {Element::float8_e5m2, 4}},
    {"complex64", {Element::float32, 2}},
    {"complex<float>", {Element::float32, 2}},
    {"cuComplex", {Element::float32, 2}},
    {"cuFloatComplex", {Element::float32, 2}},
    {"complex128", {Element::float64, 2}},
    {"complex<double>", {Element::float64, 2}},
    {"cuDoubleComplex", {Element::float64, 2}},
}};

}  // namespace

const ElementInfo& info(Element element) { return elements.at(static_cast<std::size_t>(element)); }

std::vector<std::string> element_names() {
  std::vector<std::string> names(elements.size());
  std::ranges::transform(elements, names.begin(),
                         [](const ElementInfo& element) { return std::string(element.name); });
  return names;
}

std::optional<Element> parse_element(std::string_view name) {
  for (const auto& [spelling, element] : other_spellings) {
    if (name == spelling) return element;
  }
  if (name.ends_with("_t")) name.remove_suffix(2);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (name == elements.at(i).name || name == elements.at(i).cpp_name) return static_cast<Element>(i);
  }
  return std::nullopt;
}

std::string_view value_type_of(std::string_view parameter_type) {
  for (const std::string_view suffix : {"*", " volatile", " const"}) {
    if (parameter_type.ends_with(suffix)) parameter_type.remove_suffix(suffix.size());
  }
  return parameter_type;
}

std::optional<DataType> parse_data_type(std::string_view name) {
  if (const auto element = parse_element(name)) return DataType{*element};
  if (const std::size_t scope = name.rfind("::complex<"); scope != std::string_view::npos)
    name.remove_prefix(scope + 2);
  for (const auto& [spelling, type] : other_vectors) {
    if (name == spelling) return type;
  }
  if (name.ends_with("4_16a") || name.ends_with("4_32a")) name.remove_suffix(4);  // It gives the alignment.
  for (const auto& [stem, element] : vector_stems) {
    if (name.size() == stem.size() + 1 && name.starts_with(stem) && name.back() >= '1' && name.back() <= '4')
      return DataType{element, name.back() - '0'};
  }
  return std::nullopt;
}

}  // namespace autotune
