#include "model/spec.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace autotune {

Values Spec::complete(const Values& size) const {
  Values result = sizes.front();
  const detail::Size axes = rule.axis_values(size);
  for (std::size_t axis = 0; axis < rule.axes.size(); ++axis) result[axis].value = axes.at(axis);
  for (const auto& [variable, value] : size) {
    if (variable.empty()) continue;
    const auto found = std::ranges::find(result, variable, &NamedValue::name);
    if (found == result.end()) {
      throw BadInput("{} has no size named '{}'; {}", name, variable, suggest(variable, names_of(result)));
    }
    found->value = value;
  }
  return result;
}

std::vector<std::string> Spec::tuning_variables() const {
  std::vector<std::string> names = names_of(sizes.front());
  names.erase(names.begin(), names.begin() + std::ssize(rule.axes));
  return names;
}

}  // namespace autotune
