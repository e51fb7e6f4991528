#include "interop/python_formula.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "support/errors.hpp"

namespace autotune {
namespace {

using Kind = SyntaxNode::Kind;

// How tightly an expression binds.
enum Level : std::uint8_t {
  choice,
  either,
  both,
  negation,
  comparison,
  bit_or,
  bit_and,
  shift,
  sum,
  product,
  sign,
  power,
  atom
};

/// The text of an integer expression.
struct Text {
  std::string text;
  Level level = atom;
  bool is_positive = false;

  [[nodiscard]] std::string at(int lowest) const { return level < lowest ? fmt::format("({})", text) : text; }
  [[nodiscard]] bool is(std::string_view literal) const { return text == literal; }
};

Text literal(std::int64_t value) { return {std::to_string(value), value < 0 ? sign : atom, value > 0}; }

/// Fractions repeat their operands, so nesting can double the length at each level.
Text bounded(std::string text, Level level, bool is_positive = false) {
  constexpr std::size_t max_length = 16384;
  if (text.size() > max_length) throw BadInput("in a spec it would take more than {} characters", max_length);
  return {std::move(text), level, is_positive};
}

Text join(const Text& a, const std::string& op, const Text& b) {
  static const std::map<std::string, Level> levels{
      {"or", either}, {"and", both}, {"|", bit_or},  {"&", bit_and},  {"<<", shift},  {">>", shift},
      {"+", sum},     {"-", sum},    {"*", product}, {"//", product}, {"%", product}, {"**", power}};
  if (op == "*" && (a.is("1") || b.is("0"))) return b;
  if (op == "*" && a.is("0")) return a;
  if ((op == "*" || op == "//") && b.is("1")) return a;
  const Level level = levels.contains(op) ? levels.at(op) : comparison;
  const bool keeps_sign = op == "+" || op == "*" || op == "**" || op == "<<";
  return bounded(fmt::format("{} {} {}", a.at(level == comparison || level == power ? level + 1 : level), op,
                             b.at(level + 1)),
                 level, keeps_sign && a.is_positive && b.is_positive);
}

Text operator*(const Text& a, const Text& b) { return join(a, "*", b); }

Text prefix(std::string_view op, const Text& a) {
  const Level level = op == "not " ? negation : sign;
  return bounded(fmt::format("{}{}", op, a.at(level)), level);
}

Text function(std::string_view name, const Text& a, const Text& b) {
  return bounded(fmt::format("{}({}, {})", name, a.text, b.text), atom,
                 name != "xor" && a.is_positive && b.is_positive);
}

Text choose(const Text& condition, const Text& a, const Text& b) {
  if (a.text == b.text) return a;
  return bounded(fmt::format("{} if {} else {}", a.at(either), condition.at(either), b.text), choice,
                 a.is_positive && b.is_positive);
}

/// The denominator is never negative, so a comparison can be multiplied through.
struct Fraction {
  Text over;
  Text under = literal(1);

  [[nodiscard]] const Text& integer(std::string_view user) const {
    if (!under.is("1")) throw BadInput("a spec's '{}' takes no fractions", user);
    return over;
  }

  [[nodiscard]] Text truncated() const {
    if (under.is("1") || over.is_positive) return join(over, "//", under);
    return choose(join(over, "<", literal(0)), function("ceil_div", over, under), join(over, "//", under));
  }
};

Fraction fraction_of(const Json& value) {
  if (value.is_boolean()) return {literal(value.get<bool>() ? 1 : 0)};
  if (value.is_number_integer()) return {literal(value.get<std::int64_t>())};
  if (!value.is_number()) throw BadInput("a spec's expressions cannot hold {:.40}", value.dump());
  // Finds the smallest denominator that gives this float, which recovers what was meant by 0.1 or 1/3.
  const double real = value.get<double>();
  for (std::int64_t under = 1; under <= 1000000 && std::abs(real) * static_cast<double>(under) < 0x1p53;
       ++under) {
    const double over = std::round(real * static_cast<double>(under));
    if (over / static_cast<double>(under) == real)
      return {literal(static_cast<std::int64_t>(over)), literal(under)};
  }
  throw BadInput("{} is not a simple fraction", real);
}

Fraction arithmetic(const Fraction& a, const std::string& op, const Fraction& b) {
  if (op == "*") return {a.over * b.over, a.under * b.under};
  if (op == "**")
    return {join(a.over, op, b.integer(op)), a.under.is("1") ? a.under : join(a.under, op, b.over)};
  if (op == "^") return {function("xor", a.integer(op), b.integer(op))};
  if (op == "&" || op == "|" || op == "<<" || op == ">>") return {join(a.integer(op), op, b.integer(op))};
  const Text left = a.over * b.under;
  const Text right = b.over * a.under;
  if (op == "/") return b.over.is_positive ? Fraction{left, right} : Fraction{left * b.over, right * b.over};
  if (op == "min" || op == "max") return {function(op, left, right), a.under * b.under};
  if (op == "+" || op == "-" || op == "%") return {join(left, op, right), a.under * b.under};
  return {join(left, op, right)};
}

class Translator {
 public:
  explicit Translator(const PythonScope& scope) : scope_(scope) {}

  [[nodiscard]] std::optional<Json> known(const SyntaxNode& node) const {
    const auto is_unknown = [&](const std::string& name) { return scope_.unknowns.contains(name); };
    if (std::ranges::any_of(node.free_names(), is_unknown)) return std::nullopt;
    return python_value(node, scope_.constants);
  }

  /// Translates `node` where only its truth matters, so a known operand of `and` or `or` can be dropped.
  [[nodiscard]] Text truth(const SyntaxNode& node) const {
    if (const auto value = known(node)) return literal(python_truth(*value) ? 1 : 0);
    if (node.kind != Kind::operation || (node.text != "and" && node.text != "or")) return number(node).over;
    const char* const decisive = node.text == "or" ? "1" : "0";
    const char* const neutral = node.text == "or" ? "0" : "1";
    Text a = truth(node.operands[0]);
    if (a.is(decisive)) return a;
    Text b = truth(node.operands[1]);
    if (a.is(neutral) || b.is(decisive)) return b;
    return b.is(neutral) ? a : join(a, node.text, b);
  }

  [[nodiscard]] Fraction number(const SyntaxNode& node) const {
    if (const auto value = known(node)) return fraction_of(*value);
    if (node.kind == Kind::name) {
      const PythonScope::Unknown& unknown = scope_.unknowns.at(node.text);
      return {{unknown.name, atom, unknown.is_positive}};
    }
    if (node.kind == Kind::call) return call(node);
    if (node.kind == Kind::operation) return operation(node);
    if (node.kind != Kind::conditional) throw BadInput("a spec has no lists that depend on a parameter");
    const Text condition = truth(node.operands[0]);
    if (condition.is("0") || condition.is("1")) return number(node.operands[condition.is("1") ? 1 : 2]);
    const Fraction a = number(node.operands[1]);
    const Fraction b = number(node.operands[2]);
    return {choose(condition, a.over, b.over), choose(condition, a.under, b.under)};
  }

 private:
  [[nodiscard]] Fraction operation(const SyntaxNode& node) const {
    const std::string& op = node.text;
    if (op == "not") return {prefix("not ", truth(node.operands[0]))};
    if (op == "in") return {membership(node.operands[0], node.operands[1])};
    if (op == "not in") return {prefix("not ", membership(node.operands[0], node.operands[1]))};
    Fraction a = number(node.operands[0]);
    if (node.operands.size() == 1) {
      if (op == "~") return {prefix(op, a.integer(op))};
      return op == "+" ? a : Fraction{prefix(op, a.over), a.under};
    }
    const Fraction b = number(node.operands[1]);
    if (op == "and" || op == "or") return {join(a.integer(op), op, b.integer(op))};
    return arithmetic(a, op, b);
  }

  [[nodiscard]] Fraction call(const SyntaxNode& node) const {
    const std::string& name = node.text;
    const bool takes_list = node.operands.size() == 1 && node.operands[0].kind == Kind::list;
    const std::vector<SyntaxNode>& arguments = takes_list ? node.operands[0].operands : node.operands;
    if (name == "min" || name == "max" || name == "sum") {
      Fraction result = number(arguments[0]);
      for (std::size_t i = 1; i < arguments.size(); ++i)
        result = arithmetic(result, name == "sum" ? "+" : name, number(arguments[i]));
      return result;
    }
    if (name == "pow" && node.operands.size() == 2)
      return arithmetic(number(arguments[0]), "**", number(arguments[1]));
    if (node.operands.size() == 1) {
      Fraction x = number(node.operands[0]);
      if (name == "float") return x;
      if (name == "abs") return {function("max", x.over, prefix("-", x.over)), x.under};
      if (name == "int") return {x.truncated()};
      if (name == "floor") return {join(x.over, "//", x.under)};
      if (name == "ceil") return {function("ceil_div", x.over, x.under)};
    }
    throw BadInput("a spec has nothing like {:.40}() of a parameter", name);
  }

  /// Translates `a == b`, for tuples too.
  [[nodiscard]] Text equality(const SyntaxNode& a, const SyntaxNode& b) const {
    if (a.kind != Kind::list || b.kind != Kind::list) return truth({Kind::operation, "==", {a, b}});
    if (a.operands.size() != b.operands.size()) return literal(0);
    Text all = literal(1);
    for (std::size_t i = 0; i < a.operands.size(); ++i) {
      const Text same = equality(a.operands[i], b.operands[i]);
      all = i == 0 ? same : join(all, "and", same);
    }
    return all;
  }

  [[nodiscard]] Text membership(const SyntaxNode& item, const SyntaxNode& list) const {
    if (list.kind == Kind::call && list.text == "set" && list.operands.size() == 1)
      return membership(item, list.operands[0]);
    std::vector<SyntaxNode> members = list.operands;
    if (list.kind != Kind::list) {
      const auto values = known(list);
      if (!values || !values->is_array()) throw BadInput("'in' needs a list that is written out or constant");
      if (auto steps = in_progression(item, *values)) return *steps;
      members.clear();
      for (const Json& value : *values) members.push_back({Kind::constant, {}, {}, value});
    }
    Text any = literal(0);
    for (const SyntaxNode& member : members) {
      const Text same = equality(item, member);
      any = any.is("0") ? same : join(any, "or", same);
    }
    return any;
  }

  /// Translates `item in values` for evenly spaced values, since a range may be too long to spell out.
  [[nodiscard]] std::optional<Text> in_progression(const SyntaxNode& item, const Json& values) const {
    const auto is_small = [](const Json& value) {
      return value.is_number_integer() && std::abs(value.get<double>()) < 0x1p53;
    };
    if (values.size() < 3 || !std::all_of(values.begin(), values.end(), is_small)) return std::nullopt;
    auto sorted = values.get<std::vector<std::int64_t>>();
    std::ranges::sort(sorted);
    const std::int64_t step = sorted[1] - sorted[0];
    const auto is_uneven = [&](std::int64_t a, std::int64_t b) { return b - a != step; };
    if (step == 0 || std::ranges::adjacent_find(sorted, is_uneven) != sorted.end()) return std::nullopt;
    const Fraction x = number(item);
    const Text within = join(arithmetic(x, ">=", {literal(sorted.front())}).over, "and",
                             arithmetic(x, "<=", {literal(sorted.back())}).over);
    const Fraction remainder = arithmetic(x, "%", {literal(step)});
    return join(within, "and", arithmetic(remainder, "==", {literal((sorted[0] % step + step) % step)}).over);
  }

  const PythonScope& scope_;
};

}  // namespace

std::string condition_formula(const SyntaxNode& node, const PythonScope& scope) {
  return Translator(scope).truth(node).text;
}

std::string integer_formula(const SyntaxNode& node, const PythonScope& scope) {
  const Translator translator(scope);
  const SyntaxNode truncated{Kind::call, "int", {node}};
  return translator.number(truncated).over.text;
}

}  // namespace autotune
