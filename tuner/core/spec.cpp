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

bool Spec::picks_function(std::string_view variable) const {
  if (alternatives.empty()) return mentions(kernel, variable);
  return variable == kernel_parameter || std::ranges::any_of(alternatives, [&](const auto& other) {
           return mentions(other.second, variable);
         });
}

std::string Spec::function_name(const KernelConfig& config) const {
  Values values{{"block_x", config.block.x}, {"block_y", config.block.y}, {"block_z", config.block.z}};
  values.insert(values.end(), config.params.begin(), config.params.end());
  const auto alternative = alternatives.find(value_of(values, kernel_parameter).value_or(-1));
  const bool is_alternative = alternative != alternatives.end();
  return replace_identifiers(is_alternative ? alternative->second : kernel, [&](std::string_view word) {
    const auto value = std::ranges::find(values, word, &NamedValue::name);
    return value == values.end() || (is_alternative && word == kernel_parameter) ? std::string(word)
                                                                                 : value->text();
  });
}

std::vector<std::string> Spec::tuning_variables() const {
  std::vector<std::string> names = names_of(sizes.front());
  names.erase(names.begin(), names.begin() + std::ssize(rule.axes));
  return names;
}

bool Spec::uses_tuning_variable(const std::string& expression) const {
  return std::ranges::any_of(tuning_variables(),
                             [&](const std::string& variable) { return mentions(expression, variable); });
}

}  // namespace autotune
