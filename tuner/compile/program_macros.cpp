#include "compile/program_macros.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "support/text.hpp"

namespace autotune {
namespace {

std::string macro_value(const NamedValue& macro, std::string_view replacement) {
  while (replacement.starts_with('(') && replacement.ends_with(')'))
    replacement = trim(replacement.substr(1, replacement.size() - 2));
  std::string text(replacement);
  if (!macro.cpp_name.empty()) return is_identifier(text) ? text : unknown_macro_value;
  if (text == "true" || text == "false") return text == "true" ? "1" : "0";
  char* end = nullptr;
  const long long number = std::strtoll(text.c_str(), &end, 0);
  const bool is_literal =
      end != text.c_str() && std::string_view(end).find_first_not_of("uUlL") == std::string_view::npos;
  return is_literal ? std::to_string(number) : unknown_macro_value;
}

}  // namespace

MacroValues default_macros(const Spec& spec, const Sources& sources) {
  MacroValues defaults;
  for (const NamedValue& macro : spec.rule.macros_of(spec.baseline)) {
    std::set<std::string> values;
    for (const std::string_view replacement : sources.replacements_of(macro.name))
      values.insert(macro_value(macro, replacement));
    if (!values.empty() || sources.tests_macro(macro.name))
      defaults[macro.name] = values.size() == 1 ? *values.begin() : unknown_macro_value;
  }
  return defaults;
}

MacroValues macros_in_flags(const Spec& spec, const Flags& flags) {
  MacroValues given;
  for (const NamedValue& macro : spec.rule.macros_of(spec.baseline)) {
    for (const std::string_view define : flags.defines) {
      if (define == macro.name) given[macro.name] = "1";
      if (define.starts_with(macro.name + '='))
        given[macro.name] = macro_value(macro, define.substr(macro.name.size() + 1));
    }
  }
  for (const std::string& flag : flags.device) {
    if (!spec.max_registers.empty() && flag.starts_with("--maxrregcount="))
      given["max_registers"] = macro_value({}, flag.substr(flag.find('=') + 1));
  }
  return given;
}

}  // namespace autotune
