#include "spec/spec_context.hpp"

#include <charconv>

#include "spec/captured_files.hpp"
#include "spec/npy.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {

std::optional<std::int64_t> spelt_number(const Field& field) {
  if (!field.json().is_string()) return std::nullopt;
  const std::string text(trim(field.text()));
  if (text.empty() || text.front() < '0' || text.front() > '9' || text.find("**") != std::string::npos)
    return std::nullopt;
  try {
    return parse_count(text);
  } catch (const BadInput&) {
    return std::nullopt;  // an expression
  }
}

std::optional<double> real_of(const Field& field) {
  if (!field.json().is_string()) return field.number();
  if (const auto whole = spelt_number(field)) return static_cast<double>(*whole);
  std::string text = field.text();
  if (text.ends_with('f') && text.find('.') != std::string::npos) text.pop_back();  // as C++ writes a float
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && *end == '\0' ? std::optional(value) : std::nullopt;
}

std::uint64_t bits_of(const Field& field, Element element) {
  const ElementInfo& type = info(element);
  if (field.json().is_boolean() && !type.is_float()) return field.boolean() ? 1 : 0;
  if (element == Element::uint64 && field.json().is_number_unsigned()) return field.json();
  if (!type.is_float()) return static_cast<std::uint64_t>(field.integer(type.lowest, type.highest));
  if (const auto value = real_of(field)) return float_bits(element, *value);
  field.fail("expected a number, \"inf\" or \"nan\"");
}

std::vector<Field> variables_in(const Field& field) {
  constexpr int most = detail::max_variables - detail::slot::axes;
  std::vector<Field> members = field.members();
  if (members.size() > most)
    field.fail("too many sizes and parameters: the limit is {} in all", most - detail::max_axes);
  return members;
}

void SpecContext::write_out(const Field& field, std::uint64_t bytes) const {
  *written_out += bytes;
  if (*written_out <= max_spec_bytes) return;
  field.fail("with its variants written out, the spec is past the limit of {}; split it into several",
             format_bytes(max_spec_bytes));
}

SpecContext::Expression SpecContext::expression(const Field& field, const Spec& spec) {
  namespace slot = detail::slot;
  Expression result;
  const bool is_number = !field.json().is_string() || spelt_number(field);
  result.text = is_number ? std::to_string(field.integer()) : std::string(trim(field.text()));
  result.text = replace_identifiers(result.text, [&](std::string_view name) {
    const auto found = substitutions.find(std::string(name));
    if (found == substitutions.end()) return std::string(name);
    write_out(field, found->second.size());
    return found->second.starts_with('-') ? '(' + found->second + ')' : found->second;
  });
  Formulas& parsed = formulas.value();
  const int root = field.blame([&] { return parsed.add(result.text); });
  const int parameters = static_cast<int>(spec.params.size());
  for (const Parameter& parameter : spec.params) {
    if (!parameter.cpp_names.empty() && mentions(result.text, parameter.name))
      field.fail(
          "the values of {} are names, which an expression cannot use; give it numbers, and let the source "
          "pick the type by them",
          parameter.name);
  }
  result.reads_axes = parsed.reads(root, slot::axes, detail::max_axes);
  result.reads_launch = parsed.reads(root, 0, slot::axes) || parsed.reads(root, slot::params, parameters);
  for (int variable = slot::params + parameters; variable < std::ssize(parsed.scope()); ++variable) {
    if (parsed.reads(root, variable, 1)) result.tuning_variable = parsed.scope()[variable];
  }
  return result;
}

DataType SpecContext::type(const Field& field) const {
  const auto found = substitutions.find(field.text());
  const std::string name = found == substitutions.end() ? field.text() : found->second;
  if (const auto type = parse_data_type(name)) return *type;
  field.fail(
      "unknown type '{}'; a struct takes \"fields\" in place of a type, and an enum its integer type; "
      "otherwise {}",
      name, suggest(name, element_names()));
}

std::string SpecContext::code(const Field& field, std::string_view text) const {
  return replace_identifiers(text, [&](std::string_view name) {
    const auto found = substitutions.find(std::string(name));
    if (found == substitutions.end()) return std::string(name);
    write_out(field, found->second.size());
    const auto element = parse_element(found->second);
    return element && info(*element).name == found->second ? std::string(info(*element).cpp_name)
                                                           : found->second;
  });
}

std::string SpecContext::file(const Field& field) const {
  const std::filesystem::path path = std::filesystem::absolute(folder / field.text());
  if (!is_file(path)) {
    field.fail("there is no file {}; a path in a spec is relative to the spec", path.string());
  }
  return std::filesystem::canonical(path.parent_path()) / path.filename();
}

std::string SpecContext::array_file(const Field& field, Element element) const {
  if (std::optional<std::string> captured = captured_file(field.text())) return std::move(*captured);
  std::string path = file(field);
  // Check a large file's header now, since the fingerprint would read the whole file before any error showed.
  if (std::filesystem::file_size(path) > 16 * mebibyte) field.blame([&] { return count_npy(path, element); });
  return path;
}

}  // namespace autotune
