#include "interop/t1_context.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace autotune {
namespace {

using Kind = SyntaxNode::Kind;

void resolve_lists(SyntaxNode& node, const T1Context& context) {
  for (SyntaxNode& operand : node.operands) resolve_lists(operand, context);
  const bool takes_list =
      node.kind == Kind::subscript ||
      (node.kind == Kind::call && node.operands.size() == 1 &&
       (node.text == "min" || node.text == "max" || node.text == "len" || node.text == "sum"));
  if (!takes_list || node.operands[0].kind != Kind::name) return;
  SyntaxNode& list = node.operands[0];
  if (const T1Parameter* parameter = context.parameter(list.text)) {
    // No Python name can clash with this one.
    list.text = fmt::format("{}[:]", parameter->name);
  } else if (list.text == "ProblemSize" && node.kind == Kind::subscript) {
    node = {Kind::name, fmt::format("ProblemSize[{}]", python_value(node.operands[1]).dump())};
  }
}

}  // namespace

void T1Context::lose_all_but(const Field& object, std::string_view place,
                             std::initializer_list<std::string_view> keys) {
  for (const Field& member : object.members()) {
    if (!member.json().empty() && member.json() != false &&
        std::ranges::find(keys, member.key()) == keys.end())
      lose("{}{:.80}: a spec has nothing like it", place, member.key());
  }
}

std::string T1Context::claim(std::string name) {
  while (!taken.insert(name).second) name += '_';
  return name;
}

const T1Parameter* T1Context::parameter(std::string_view name) const {
  const auto found = std::ranges::find(parameters, name, &T1Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

SyntaxNode T1Context::expression(const Json& value) const {
  SyntaxNode node = parse_expression(value.is_string() ? value.get<std::string>() : value.dump());
  resolve_lists(node, *this);
  return node;
}

std::string T1Context::formula(const Field& field) const {
  return field.blame([&] { return integer_formula(expression(field.json()), scope); });
}

std::optional<Field> find_given(const Field& object, const std::string& key) {
  auto field = object.find(key);
  if (field && field->json().is_null()) field.reset();
  return field;
}

std::string grouped(const std::string& formula) {
  return std::ranges::all_of(formula, is_identifier_char) ? formula : fmt::format("({})", formula);
}

Json formula_json(const std::string& formula) {
  const Json number = Json::parse(formula, nullptr, false);
  return number.is_number_integer() ? number : Json(formula);
}

}  // namespace autotune
