// Named integers: a problem size, or a config's parameters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/counts.hpp"

namespace autotune {

struct NamedValue {
  std::string name;
  std::int64_t value = 0;
  /// A parameter may range over types or constants, such as `size_t`. This is then the C++ for one, and
  /// `value` is a hash of that, so that it stays the same when the spec's list changes.
  std::string cpp_name{};

  auto operator<=>(const NamedValue&) const = default;

  /// The C++ name, or else the number.
  [[nodiscard]] std::string text() const { return cpp_name.empty() ? std::to_string(value) : cpp_name; }
};

/// Gives a parameter a type or a constant. Throws BadInput if `cpp_name` is more than a name, since it
/// reaches generated code.
NamedValue with_cpp_name(std::string parameter, const std::string& cpp_name);

/// Whether the text is made of the keywords for C++'s own types and constants, as `unsigned char` and `true`
/// are.
bool is_built_in_name(std::string_view text);

/// Whether both name built-in integer types, and `value` the one that holds less.
bool is_narrower_integer(const NamedValue& value, const NamedValue& other);

using Values = std::vector<NamedValue>;

std::optional<std::int64_t> value_of(const Values& values, std::string_view name);
std::vector<std::string> names_of(const Values& values);

/// "w=1920,h=1080".
std::string to_string(const Values& values);

/// Reads `16M` or `w=1920,h=1080`. A bare number gets an empty name. Throws BadInput.
Values parse_size(std::string_view text);

/// The configs to try at each size, or the time for all of a kernel's tuning. With neither, the search
/// chooses.
struct Budget {
  std::int64_t configs = 0;
  double seconds = 0;
};

/// Reads `200`, `30s` or `5min`. Throws BadInput.
Budget parse_budget(std::string_view text);

}  // namespace autotune
