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
constexpr std::array<ElementInfo, 13> elements{{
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

}  // namespace autotune
