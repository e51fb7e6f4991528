#include "store/spec_context.hpp"

#include "model/text.hpp"

namespace autotune {

SpecContext::Expression SpecContext::expression(const Field& field, const Spec& spec) {
  namespace slot = detail::slot;
  Expression result;
  result.text = field.json().is_string() ? std::string(trim(field.text())) : std::to_string(field.integer());
  result.text = replace_identifiers(result.text, [&](std::string_view name) {
    const auto found = substitutions.find(std::string(name));
    return found == substitutions.end()     ? std::string(name)
           : found->second.starts_with('-') ? '(' + found->second + ')'
                                            : found->second;
  });
  Formulas& parsed = formulas.value();
  const int root = field.blame([&] { return parsed.add(result.text); });
  const int knobs = static_cast<int>(spec.params.size());
  result.reads_axes = parsed.reads(root, slot::axes, detail::max_axes);
  result.reads_launch = parsed.reads(root, 0, slot::axes) || parsed.reads(root, slot::params, knobs);
  for (int variable = slot::params + knobs; variable < std::ssize(parsed.scope()); ++variable) {
    if (parsed.reads(root, variable, 1)) result.tuning_variable = parsed.scope()[variable];
  }
  return result;
}

Element SpecContext::element(const Field& field) const {
  const auto found = substitutions.find(field.text());
  const std::string name = found == substitutions.end() ? field.text() : found->second;
  if (const auto element = parse_element(name)) return *element;
  field.fail("unknown type '{}'; a struct takes \"fields\" in place of a type; otherwise {}", name,
             suggest(name, element_names()));
}

std::string SpecContext::code(std::string_view text) const {
  return replace_identifiers(text, [&](std::string_view name) {
    const auto found = substitutions.find(std::string(name));
    if (found == substitutions.end()) return std::string(name);
    const auto element = parse_element(found->second);
    return element && info(*element).name == found->second ? std::string(info(*element).cpp_name)
                                                           : found->second;
  });
}

std::string SpecContext::file(const Field& field) const {
  const std::filesystem::path path = std::filesystem::absolute(folder / field.text());
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    field.fail("there is no file {}; a path in a spec is relative to the spec", path.string());
  }
  return std::filesystem::canonical(path.parent_path()) / path.filename();
}

}  // namespace autotune
