#include "core/spec.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {

void CompileOptions::append(const CompileOptions& more) {
  flags.insert(flags.end(), more.flags.begin(), more.flags.end());
  include_dirs.insert(include_dirs.end(), more.include_dirs.begin(), more.include_dirs.end());
  defines.insert(defines.end(), more.defines.begin(), more.defines.end());
  other_sources.insert(other_sources.end(), more.other_sources.begin(), more.other_sources.end());
  read_from.insert(read_from.end(), more.read_from.begin(), more.read_from.end());
  is_from_build = is_from_build || more.is_from_build;
}

Values Spec::complete(const Values& size) const {
  Values result = sizes.front();
  const detail::Size axes = rule.axis_values(size);
  for (std::size_t axis = 0; axis < rule.axes.size(); ++axis) result[axis].value = axes.at(axis);
  for (const NamedValue& given : size) {
    const std::string& variable = given.name;
    if (variable.empty()) continue;
    const auto found = std::ranges::find(result, variable, &NamedValue::name);
    if (found == result.end()) {
      throw BadInput("{} has no size named '{}'; {}", name, variable, suggest(variable, names_of(result)));
    }
    found->value = given.value;
  }
  return result;
}

std::vector<std::string> Spec::tuning_variables() const {
  std::vector<std::string> names = names_of(sizes.front());
  names.erase(names.begin(), names.begin() + std::ssize(rule.axes));
  return names;
}

}  // namespace autotune
