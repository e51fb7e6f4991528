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

  auto operator<=>(const NamedValue&) const = default;
};

using Values = std::vector<NamedValue>;

std::optional<std::int64_t> value_of(const Values& values, std::string_view name);
std::vector<std::string> names_of(const Values& values);

/// "w=1920,h=1080".
std::string to_string(const Values& values);

/// Reads `16M` or `w=1920,h=1080`. A bare number gets an empty name. Throws BadInput.
Values parse_size(std::string_view text);

/// How much a search may try at one size. With neither limit, the search chooses.
struct Budget {
  std::int64_t configs = 0;
  double seconds = 0;
};

/// Reads `200`, `30s` or `5min`. Throws BadInput.
Budget parse_budget(std::string_view text);

}  // namespace autotune
