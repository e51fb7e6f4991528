#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <autotune/dims.hpp>

namespace autotune {

bool is_identifier_char(char c);
bool is_identifier(std::string_view text);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

/// Splits at the commas that are outside all brackets, angle brackets included, and trims the parts.
std::vector<std::string> split_arguments(std::string_view text);

/// Rewrites each whole identifier in `text`.
std::string replace_identifiers(std::string_view text,
                                const std::function<std::string(std::string_view)>& replacement);

/// Whether `identifier` is a whole word of `text`.
bool mentions(std::string_view text, std::string_view identifier);

/// Returns "scale" for "ops::scale<float, 4>(int, float*)".
std::string unqualified_name(std::string_view function);

/// The `name` of each item.
template <class Items, class Name>
std::vector<std::string> names_in(const Items& items, Name name) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return names;
}

/// "did you mean 'x'?" for a near miss, otherwise the choices.
std::string suggest(std::string_view wrong, const std::vector<std::string>& choices);

/// "256", or "16x16".
std::string to_string(const Dims& dims);
/// "512 MiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace autotune
