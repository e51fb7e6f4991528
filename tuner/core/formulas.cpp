#include "core/formulas.hpp"

#include <algorithm>
#include <array>

#include "core/expression_syntax.hpp"
#include "core/values.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using detail::Op;

constexpr int max_formula_depth = 200;
constexpr int max_operations = 10000;
constexpr std::size_t max_nodes = 100000;  // of all the expressions of a kernel

struct FormulaOperator {
  std::string_view token;
  Op op;
  bool swaps_operands = false;
};

constexpr std::array<FormulaOperator, 19> formula_operators{{{"+", Op::add},
                                                             {"-", Op::subtract},
                                                             {"*", Op::multiply},
                                                             {"/", Op::divide},
                                                             {"//", Op::floor_divide},
                                                             {"%", Op::modulo},
                                                             {"**", Op::power},
                                                             {"<<", Op::shift_left},
                                                             {">>", Op::shift_right},
                                                             {"&", Op::bit_and},
                                                             {"|", Op::bit_or},
                                                             {"<", Op::less},
                                                             {">", Op::less, true},
                                                             {"<=", Op::less_equal},
                                                             {">=", Op::less_equal, true},
                                                             {"==", Op::equal},
                                                             {"!=", Op::not_equal},
                                                             {"and", Op::logical_and},
                                                             {"or", Op::logical_or}}};

std::int64_t integer_in(const SyntaxNode& constant) {
  if (constant.value.is_boolean()) return constant.value == true ? 1 : 0;
  if (constant.value.is_number_integer()) return constant.value;
  try {
    return parse_count(constant.text);  // It reads 1e6 and 16M exactly.
  } catch (const BadInput&) {
    throw BadInput("'{:.100}' is not a 64-bit integer; expressions have no fractions",
                   constant.value.is_string() ? constant.value.get<std::string>() : constant.text);
  }
}

}  // namespace

int Formulas::compile(const SyntaxNode& node) {
  switch (node.kind) {
    case SyntaxNode::Kind::constant: return add_constant(integer_in(node));
    case SyntaxNode::Kind::name: return compile_variable(node.text);
    case SyntaxNode::Kind::call: return compile_call(node);
    case SyntaxNode::Kind::operation: return compile_operation(node);
    case SyntaxNode::Kind::conditional: {
      const int value = compile(node.operands[1]);
      const int condition = compile(node.operands[0]);
      return add(Op::conditional, condition, value, compile(node.operands[2]));
    }
    default: throw BadInput("expressions have no lists");
  }
}

int Formulas::compile_variable(const std::string& name) {
  const auto found = std::ranges::find(scope_, name);
  if (found == scope_.end()) {
    std::vector<std::string> names = scope_;
    std::erase(names, "");
    throw BadInput("unknown name '{:.100}'; {}", name, suggest(name, names));
  }
  const std::int64_t slot = found - scope_.begin();
  return add({Op::variable, 0, 0, 0, slot}, {std::uint64_t{1} << slot, 1, 1});
}

int Formulas::compile_operation(const SyntaxNode& node) {
  const int first = compile(node.operands[0]);
  if (node.operands.size() == 1) {
    if (node.text == "not") return add(Op::equal, first, add_constant(0));
    return node.text == "+" ? first : add(Op::subtract, add_constant(node.text == "~" ? -1 : 0), first);
  }
  // --size reads 2^24 as a power, so taking it for Python's xor here would be a silent trap.
  if (node.text == "^") throw BadInput("'^' is ambiguous: write '**' for a power, or xor(a, b)");
  const auto* const known = std::ranges::find(formula_operators, node.text, &FormulaOperator::token);
  if (known == formula_operators.end()) throw BadInput("expressions have no '{}'", node.text);
  const int second = compile(node.operands[1]);
  return known->swaps_operands ? add(known->op, second, first) : add(known->op, first, second);
}

int Formulas::compile_call(const SyntaxNode& node) {
  const std::string& name = node.text;
  const auto fold = [&](Op op, std::size_t least, std::size_t most) {
    if (node.operands.size() < least || node.operands.size() > most)
      throw BadInput("{}() takes {}{} argument(s)", name, least < most ? "at least " : "", least);
    std::vector<int> arguments(node.operands.size());
    std::ranges::transform(node.operands, arguments.begin(),
                           [&](const SyntaxNode& operand) { return compile(operand); });
    int result = least == 1 ? add(op, arguments[0], arguments[0]) : arguments[0];
    for (std::size_t i = 1; i < arguments.size(); ++i) result = add(op, result, arguments[i]);
    return result;
  };
  if (name == "min") return fold(Op::min, 2, max_operations);
  if (name == "max") return fold(Op::max, 2, max_operations);
  if (name == "ceil_div") return fold(Op::ceil_div, 2, 2);
  if (name == "xor") return fold(Op::bit_xor, 2, 2);
  if (name == "next_pow2") return fold(Op::next_pow2, 1, 1);
  throw BadInput("unknown function '{:.100}'; {}", name,
                 suggest(name, {"min", "max", "ceil_div", "next_pow2", "xor"}));
}

Formulas::Formulas(std::vector<std::string> scope) : scope_(std::move(scope)) {
  if (scope_.size() > detail::max_variables) {
    throw BadInput("too many sizes and parameters: the limit is {} in all",
                   detail::max_variables - detail::slot::params);
  }
}

int Formulas::add(std::string_view text) try {
  const int root = compile(parse_expression(text));
  texts_[root] = text;
  return root;
} catch (const BadInput& error) {
  throw BadInput("in \"{:.200}\": {}", text, error.what());
}

int Formulas::add(Op op, int a, int b, int c) {
  Summary summary;
  for (const int operand : {a, b, op == Op::conditional ? c : -1}) {
    if (operand < 0) continue;
    summary.slots |= summaries_[operand].slots;
    summary.depth = std::max(summary.depth, summaries_[operand].depth + 1);
    summary.operations += summaries_[operand].operations;
  }
  if (summary.depth > max_formula_depth || summary.operations > max_operations) {
    throw BadInput("an expression is too large: the limits are {} levels and {} terms", max_formula_depth,
                   max_operations);
  }
  return add({op, a, b, c, 0}, summary);
}

int Formulas::add_constant(std::int64_t value) { return add({Op::constant, 0, 0, 0, value}, {0, 1, 1}); }

int Formulas::add(const detail::Node& node, const Summary& summary) {
  if (nodes_.size() == max_nodes)
    throw BadInput("the expressions are too large: the limit is {} terms in all", max_nodes);
  nodes_.push_back(node);
  summaries_.push_back(summary);
  return static_cast<int>(nodes_.size()) - 1;
}

std::int64_t Formulas::evaluate(int root, const detail::Variables& variables) const {
  detail::FormulaEvaluator evaluator(nodes_.data(), variables.data());
  const std::int64_t value = evaluator(root);
  if (evaluator.error() == nullptr) return value;
  Values used;
  for (int slot = 0; slot < std::ssize(scope_); ++slot) {
    if (reads(root, slot, 1)) used.push_back({scope_[slot], variables.at(slot)});
  }
  const auto text = texts_.find(root);
  throw BadInput("in \"{}\"{}: {}", text == texts_.end() ? "" : text->second,
                 used.empty() ? "" : " with " + to_string(used), evaluator.error());
}

bool Formulas::reads(int root, int first, int count) const {
  if (count <= 0 || first >= detail::max_variables) return false;
  const std::uint64_t mask =
      count >= detail::max_variables ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
  return (summaries_[root].slots >> first & mask) != 0;
}

}  // namespace autotune
