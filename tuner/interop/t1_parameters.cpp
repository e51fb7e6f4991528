// Carries a T1 description's TuningParameters and Conditions into the spec.
#include <algorithm>
#include <array>

#include "core/formulas.hpp"
#include "interop/t1_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr std::size_t max_parameters = 256;
constexpr std::size_t max_variants = 64;

Json flat_list(const Field& field) {
  Json list = field.json();
  if (list.is_string()) list = python_value(parse_expression(field.text()));
  if (!list.is_array()) list = Json::array({list});
  std::set<std::string> seen;
  Json values = Json::array();
  for (Json& value : list) {
    if (value.is_boolean()) value = value.get<bool>() ? 1 : 0;
    if (!value.is_number() && !value.is_string()) throw BadInput("a value is neither a number nor a string");
    if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX)
      throw BadInput("{} does not fit in 64 bits", value.dump());
    if (seen.insert(value.dump()).second) values.push_back(value);
  }
  if (values.empty()) throw BadInput("it has no values");
  return values;
}

T1Parameter read_parameter(T1Context& context, const Field& field) {
  T1Parameter parameter{field.at("Name").identifier()};
  if (context.parameter(parameter.name) != nullptr)
    field.fail("'{}' is listed twice; keep one", parameter.name);
  const Field values = field.at("Values");
  const auto preferred = find_given(field, "Default");
  Json wanted = preferred ? preferred->json() : Json();
  if (wanted.is_boolean()) wanted = wanted.get<bool>() ? 1 : 0;
  try {
    parameter.values = flat_list(values);
  } catch (const BadInput& error) {
    if (!wanted.is_number() && !wanted.is_string())
      values.fail("{}; write the values out as a list", error.what());
    context.lose("Values of {}: {}; it keeps only its Default", parameter.name, error.what());
    parameter.values = Json::array({wanted});
  }
  const auto found = std::find(parameter.values.begin(), parameter.values.end(), wanted);
  if (found != parameter.values.end()) {
    parameter.preferred = static_cast<std::size_t>(found - parameter.values.begin());
  } else if (preferred) {
    context.lose("Default of {}: it is not one of the Values, so the baseline takes the first",
                 parameter.name);
  }
  context.lose_all_but(field, parameter.name + '.', {"Name", "Type", "Values", "Default"});
  return parameter;
}

std::string code_of(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

/// Returns a name such as "block_x" if that side of the block is exactly this parameter.
std::string block_side(const T1Context& context, const std::string& name) {
  for (const char axis : {'X', 'Y', 'Z'}) {
    const auto side = context.kernel.at("LocalSize").find({axis});
    if (side && side->json().is_string() && trim(side->text()) == name)
      return lower_case(fmt::format("block_{}", axis));
  }
  return {};
}

void carry_integers(T1Context& context, const T1Parameter& parameter, bool is_reserved) {
  const std::string& name = parameter.name;
  // With no source to look at, whatever is not a template argument may be a macro.
  const bool is_macro = context.source_mentions ? context.source_mentions(name)
                                                : !mentions(context.kernel.at("KernelName").text(), name);
  std::string own_name = is_macro ? "" : block_side(context, name);
  if (own_name.empty()) {
    own_name = is_reserved ? context.claim(name) : name;
    context.spec[is_macro ? "macros" : "params"][own_name] = parameter.values;
    context.spec["baseline"][own_name] = parameter.values[parameter.preferred];
  }
  if (is_macro && is_reserved)
    context.lose("the name {}: a spec has its own use for it, so rename it to {} in the kernel", name,
                 own_name);
  if (is_macro && name.find("loop_unroll_factor") != std::string::npos) {
    context.lose(
        "{}: it is a plain macro, where Kernel Tuner makes a constant and drops `#pragma unroll` at 0", name);
  }
  const auto is_positive = [](const Json& value) { return value.get<std::int64_t>() > 0; };
  context.scope.unknowns[name] = {own_name,
                                  std::all_of(parameter.values.begin(), parameter.values.end(), is_positive)};
}

/// Carries a parameter of floats or strings. One value becomes a definition, and several become variants.
void carry_others(T1Context& context, T1Parameter& parameter, bool is_reserved) {
  const std::string& name = parameter.name;
  const Json earlier = context.spec.value("variants", Json{{"", Json::object()}});
  if (parameter.values.size() > 1 &&
      (is_reserved || earlier.size() * parameter.values.size() > max_variants)) {
    context.lose("Values of {}: they are not whole numbers, and {}; it keeps only {:.80}", name,
                 is_reserved ? "a spec has its own use for the name"
                             : fmt::format("make more than {} variants", max_variants),
                 parameter.values[parameter.preferred].dump());
    parameter.values = Json::array({parameter.values[parameter.preferred]});
    parameter.preferred = 0;
  }
  if (!context.source_mentions || context.source_mentions(name))
    context.spec["defines"][name] = parameter.values.size() == 1 ? code_of(parameter.values[0]) : name;
  if (parameter.values.size() == 1) {
    context.scope.constants[name] = parameter.values[0];
    return;
  }
  context.lose("Values of {}: they are not whole numbers, so they are variants, tuned apart and not compared",
               name);
  parameter.index_name = context.claim(name + "_index");
  Json variants = Json::object();
  for (const auto& [prefix, keys] : earlier.items()) {
    for (std::size_t i = 0; i < parameter.values.size(); ++i) {
      const std::string code = code_of(parameter.values[i]);
      std::string label = fmt::format("{}{}{}_{:.24}", prefix, prefix.empty() ? "" : "_", name, code);
      std::ranges::replace_if(label, [](char c) { return !is_identifier_char(c); }, '_');
      while (variants.contains(label)) label += '_';
      variants[label] = keys;
      variants[label].update({{name, code}, {parameter.index_name, i}});
    }
  }
  context.spec["variants"] = variants;
}

/// A variant's value is text to a spec, so the condition is worked out for each one.
void add_clauses(const T1Context& context, const SyntaxNode& condition, PythonScope& scope,
                 const std::string& unless, std::vector<std::string>& clauses) {
  for (const std::string& name : condition.free_names()) {
    const T1Parameter* parameter = context.parameter(name);
    if (parameter == nullptr || parameter->index_name.empty() || scope.constants.contains(name)) continue;
    for (std::size_t i = 0; i < parameter->values.size(); ++i) {
      scope.constants[name] = parameter->values[i];
      add_clauses(context, condition, scope, fmt::format("{}{} != {} or ", unless, parameter->index_name, i),
                  clauses);
    }
    scope.constants.erase(name);
    return;
  }
  const std::string clause = condition_formula(condition, scope);
  if (clause != "1") clauses.push_back(unless.empty() ? clause : fmt::format("{}({})", unless, clause));
}

/// Throws BadInput for what is beyond the limits of a spec's expressions.
void check_size(const std::string& clause) {
  (void)Formulas({"x"}).add(replace_identifiers(clause, [](std::string_view word) {
    constexpr std::array<std::string_view, 9> kept{"and", "or",  "not",      "if", "else",
                                                   "min", "max", "ceil_div", "xor"};
    return std::string(is_identifier(word) && std::ranges::find(kept, word) == kept.end() ? "x" : word);
  }));
}

}  // namespace

void carry_parameters(T1Context& context) {
  const Field list = context.space.at("TuningParameters");
  if (list.json().size() > max_parameters) list.fail("it has more than the limit of {}", max_parameters);
  const std::set<std::string> reserved = context.taken;
  for (const Field& field : list.items()) {
    context.parameters.push_back(read_parameter(context, field));
    context.taken.insert(context.parameters.back().name);
  }
  for (T1Parameter& parameter : context.parameters) {
    const Json& values = parameter.values;
    if (std::all_of(values.begin(), values.end(),
                    [](const Json& value) { return value.is_number_integer(); })) {
      carry_integers(context, parameter, reserved.contains(parameter.name));
    } else {
      carry_others(context, parameter, reserved.contains(parameter.name));
    }
    context.scope.constants[parameter.name + "[:]"] = parameter.values;
  }
}

void carry_conditions(T1Context& context) {
  std::vector<std::string> clauses;
  const auto conditions = find_given(context.space, "Conditions");
  for (const Field& field : conditions ? conditions->items() : std::vector<Field>()) {
    const Field expression = field.at("Expression");
    const std::size_t before = clauses.size();
    try {
      PythonScope scope = context.scope;
      add_clauses(context, context.expression(expression.json()), scope, "", clauses);
      std::for_each(clauses.begin() + before, clauses.end(), check_size);
    } catch (const BadInput& error) {
      clauses.resize(before);
      context.lose("the condition {:.200}: {}; the space is larger without it", expression.json().dump(),
                   error.what());
    }
  }
  // A spec checks its conditions in order, and one of the others may be what keeps a divisor from 0.
  std::ranges::stable_partition(clauses, [](const std::string& clause) {
    return clause.find_first_of("/%") == std::string::npos && !mentions(clause, "ceil_div");
  });
  for (const std::string& clause : clauses) context.spec["where"].push_back(clause);
}

}  // namespace autotune
