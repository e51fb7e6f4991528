#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/values.hpp"

namespace autotune {

/// Something that tuning may vary, with the values to try, such as {"ITEMS", {1, 2, 4}, Kind::macro}. The
/// kind tells the search whether a new value costs a compile, and tells the engine whether one program can
/// use different values at different sizes.
struct Parameter {
  enum class Kind : std::uint8_t {
    launch,             // It changes only the launch or its arguments, as the block and the waves do.
    template_argument,  // It picks another instance of the kernel.
    macro,              // It is defined with -D, so a program has one value of it.
    register_limit,     // It applies to a whole file, so a program has one value of it too.
  };
  std::string name;
  std::vector<std::int64_t> values;
  Kind kind = Kind::launch;
  std::map<std::int64_t, std::string> cpp_names{};  // It has each value, if they are types or constants.
  bool holds_booleans = false;                      // The spec gives its values as `true` and `false`.

  /// The parameter at one of its values, as a config holds it.
  [[nodiscard]] NamedValue with(std::int64_t value) const {
    const auto found = cpp_names.find(value);
    return {name, value, found != cpp_names.end() ? found->second : std::string()};
  }

  [[nodiscard]] bool needs_compile() const { return kind != Kind::launch; }
  [[nodiscard]] bool is_fixed_by_build() const { return kind == Kind::macro || kind == Kind::register_limit; }
};

}  // namespace autotune
