#include "interop/python_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>

#include <autotune/detail/formula.hpp>

#include "support/errors.hpp"

namespace autotune {
namespace {

using detail::Op;
using Kind = SyntaxNode::Kind;
using List = Json::array_t;

constexpr std::size_t max_steps = 2000000;

bool is_integer(const Json& value) { return value.is_number_integer() || value.is_boolean(); }

std::int64_t integer_of(const Json& value) {
  if (!is_integer(value)) throw BadInput("{:.40} is not an integer", value.dump());
  return value.is_boolean() ? std::int64_t{value.get<bool>()} : value.get<std::int64_t>();
}

double real_of(const Json& value) {
  if (is_integer(value)) return static_cast<double>(integer_of(value));
  if (!value.is_number()) throw BadInput("{:.40} is not a number", value.dump());
  return value.get<double>();
}

const List& list_of(const Json& value) {
  if (!value.is_array()) throw BadInput("{:.40} is not a list", value.dump());
  return value.get_ref<const List&>();
}

Json finite(double value) {
  if (!std::isfinite(value)) throw BadInput("a result is not a finite number");
  return value;
}

Json whole(double value) {
  if (std::abs(value) >= 0x1p63) throw BadInput("{} does not fit in 64 bits", value);
  return static_cast<std::int64_t>(value);
}

void check_length(double length) {
  if (length > max_python_list) throw BadInput("a list has more than {} values", max_python_list);
}

/// An item may be at most a short tuple, so that a list's length bounds its memory.
void check_item(const Json& item) {
  constexpr std::size_t max_tuple = 8;
  if (item.is_array() && (item.size() > max_tuple || std::ranges::any_of(list_of(item), &Json::is_array)))
    throw BadInput("a list within a list may hold only up to {} plain values", max_tuple);
}

void append(List& list, const List& more) {
  check_length(static_cast<double>(list.size() + more.size()));
  list.insert(list.end(), more.begin(), more.end());
}

std::partial_ordering order(const Json& a, const Json& b) {
  if (a.is_string() && b.is_string())
    return a.get_ref<const std::string&>() <=> b.get_ref<const std::string&>();
  if (is_integer(a) && is_integer(b)) return integer_of(a) <=> integer_of(b);
  return real_of(a) <=> real_of(b);
}

bool is_less(const Json& a, const Json& b) { return std::is_lt(order(a, b)); }

bool is_equal(const Json& a, const Json& b) {
  if (a.is_array() && b.is_array()) return std::ranges::equal(list_of(a), list_of(b), is_equal);
  return !a.is_array() && !b.is_array() && a.is_string() == b.is_string() && std::is_eq(order(a, b));
}

/// The operators of a spec's formulas already follow Python's rules for integers.
std::int64_t on_integers(const std::string& text, std::int64_t a, std::int64_t b) {
  static const std::map<std::string, Op> ops{
      {"+", Op::add},     {"-", Op::subtract}, {"*", Op::multiply},    {"//", Op::floor_divide},
      {"%", Op::modulo},  {"**", Op::power},   {"<<", Op::shift_left}, {">>", Op::shift_right},
      {"&", Op::bit_and}, {"|", Op::bit_or},   {"^", Op::bit_xor}};
  const std::array<detail::Node, 3> nodes{
      {{Op::constant, 0, 0, 0, a}, {Op::constant, 0, 0, 0, b}, {ops.at(text), 0, 1, 0, 0}}};
  const std::int64_t no_variable = 0;
  detail::FormulaEvaluator evaluator(nodes.data(), &no_variable);
  const std::int64_t result = evaluator(2);
  if (evaluator.error() != nullptr) throw BadInput("{} {} {}: {}", a, text, b, evaluator.error());
  return result;
}

double on_reals(const std::string& op, double a, double b) {
  if (op == "+") return a + b;
  if (op == "-") return a - b;
  if (op == "*") return a * b;
  if (op == "**") return std::pow(a, b);
  if (op != "/" && op != "//" && op != "%") throw BadInput("'{}' takes integers", op);
  if (b == 0) throw BadInput("division by zero");
  if (op == "/") return a / b;
  double remainder = std::fmod(a, b);
  if (remainder != 0 && (remainder < 0) != (b < 0)) remainder += b;
  return op == "%" ? remainder : std::round((a - remainder) / b);
}

Json repeated(const List& list, std::int64_t times) {
  List result;
  for (; times > 0 && !list.empty(); --times) append(result, list);
  return result;
}

Json binary(const std::string& op, const Json& a, const Json& b) {
  if (op == "==" || op == "!=") return is_equal(a, b) == (op == "==");
  if (op == "<" || op == ">=") return is_less(a, b) == (op == "<");
  if (op == ">" || op == "<=") return is_less(b, a) == (op == ">");
  if (op == "in" || op == "not in")
    return std::ranges::any_of(list_of(b), [&](const Json& item) { return is_equal(a, item); }) ==
           (op == "in");
  if (op == "+" && a.is_array()) {
    List joined = list_of(a);
    append(joined, list_of(b));
    return joined;
  }
  if (op == "*" && a.is_array()) return repeated(list_of(a), integer_of(b));
  if (op == "*" && b.is_array()) return repeated(list_of(b), integer_of(a));
  if (is_integer(a) && is_integer(b) && op != "/" && (op != "**" || integer_of(b) >= 0))
    return on_integers(op, integer_of(a), integer_of(b));
  return finite(on_reals(op, real_of(a), real_of(b)));
}

Json unary(const std::string& op, const Json& a) {
  if (op == "not") return !python_truth(a);
  if (op == "~") return ~integer_of(a);
  return binary(op, 0, a);
}

Json range(const List& arguments) {
  const std::int64_t start = arguments.size() > 1 ? integer_of(arguments[0]) : 0;
  const std::int64_t stop = integer_of(arguments[arguments.size() > 1 ? 1 : 0]);
  const std::int64_t step = arguments.size() > 2 ? integer_of(arguments[2]) : 1;
  if (step == 0) throw BadInput("the step of a range is 0");
  List values;
  for (std::int64_t value = start; step > 0 ? value < stop : value > stop;) {
    values.emplace_back(value);
    check_length(static_cast<double>(values.size()));
    if (__builtin_add_overflow(value, step, &value)) break;
  }
  return values;
}

/// Calls the built-in `name` on a list. Returns null if there is no such function.
Json on_list(const std::string& name, List list) {
  if (name == "list" || name == "tuple") return list;
  if (name == "len") return std::ssize(list);
  if (name == "sum") {
    Json sum = 0;
    for (const Json& item : list) sum = binary("+", sum, item);
    return sum;
  }
  if (name != "min" && name != "max" && name != "sorted" && name != "set") return nullptr;
  std::stable_sort(list.begin(), list.end(), is_less);
  if (name == "set") list.erase(std::unique(list.begin(), list.end(), is_equal), list.end());
  if (name == "set" || name == "sorted") return list;
  if (list.empty()) throw BadInput("{}() of an empty list", name);
  return name == "min" ? list.front() : list.back();
}

/// Calls the built-in `name` on a number. Returns null if there is no such function.
Json on_number(const std::string& name, const Json& x) {
  if (name == "abs") return is_less(x, 0) ? unary("-", x) : x;
  if (name == "float") return real_of(x);
  if (name == "log2") return finite(std::log2(real_of(x)));
  if (name == "sqrt") return finite(std::sqrt(real_of(x)));
  if (name != "int" && name != "ceil" && name != "floor") return nullptr;
  if (is_integer(x)) return integer_of(x);
  if (name == "int") return whole(real_of(x));
  return whole(name == "ceil" ? std::ceil(real_of(x)) : std::floor(real_of(x)));
}

Json call(const std::string& name, const List& arguments) {
  const std::size_t count = arguments.size();
  if ((name == "range" || name == "arange") && count >= 1 && count <= 3) return range(arguments);
  if (name == "pow" && count == 2) return binary("**", arguments[0], arguments[1]);
  Json result;
  if ((name == "min" || name == "max") && count > 1) result = on_list(name, arguments);
  if (count == 1)
    result = arguments[0].is_array() ? on_list(name, list_of(arguments[0])) : on_number(name, arguments[0]);
  if (result.is_null())
    throw BadInput("autotune reads no such call of {:.40}(), and never runs Python", name);
  return result;
}

class Walker {
 public:
  explicit Walker(const PythonVariables& variables) : variables_(variables) {}

  Json operator()(const SyntaxNode& node) {
    Json value = value_of(node);
    steps_ += 1 + value.size();
    if (steps_ > max_steps) throw BadInput("it takes more than {} steps", max_steps);
    return value;
  }

 private:
  Json value_of(const SyntaxNode& node) {
    const auto operand = [&](std::size_t i) { return (*this)(node.operands[i]); };
    switch (node.kind) {
      case Kind::constant:
        if (node.value.is_null()) throw BadInput("'{:.30}' is not a number that fits in 64 bits", node.text);
        return node.value;
      case Kind::name: return variable(node.text);
      case Kind::loop: return loop(node);
      case Kind::call: return call(node.text, operands(node));
      case Kind::conditional: return operand(python_truth(operand(0)) ? 1 : 2);
      case Kind::subscript: return item(operands(node));
      case Kind::list: {
        List list = operands(node);
        check_length(static_cast<double>(list.size()));
        std::ranges::for_each(list, check_item);
        return list;
      }
      case Kind::operation: break;
    }
    Json first = operand(0);
    if (node.operands.size() == 1) return unary(node.text, first);
    if (node.text != "and" && node.text != "or") return binary(node.text, first, operand(1));
    return python_truth(first) == (node.text == "or") ? first : operand(1);
  }

  List operands(const SyntaxNode& node) {
    List values;
    values.reserve(node.operands.size());
    for (const SyntaxNode& operand : node.operands) values.push_back((*this)(operand));
    return values;
  }

  [[nodiscard]] Json variable(const std::string& name) const {
    const auto local =
        std::find_if(locals_.rbegin(), locals_.rend(), [&](const auto& l) { return l.first == name; });
    if (local != locals_.rend()) return local->second;
    const auto found = variables_.find(name);
    if (found == variables_.end()) throw BadInput("unknown name '{:.40}'", name);
    return found->second;
  }

  Json loop(const SyntaxNode& node) {
    const Json values = (*this)(node.operands[0]);
    List result;
    for (const Json& value : list_of(values)) {
      locals_.emplace_back(node.text, value);
      append(result, list_of((*this)(node.operands[1])));
      locals_.pop_back();
    }
    return result;
  }

  static Json item(const List& list_and_index) {
    const List& list = list_of(list_and_index[0]);
    const std::int64_t index = integer_of(list_and_index[1]);
    if (index < -std::ssize(list) || index >= std::ssize(list))
      throw BadInput("a list of {} has no item {}", list.size(), index);
    return list[index < 0 ? index + std::ssize(list) : index];
  }

  const PythonVariables& variables_;
  std::vector<std::pair<std::string, Json>> locals_;
  std::size_t steps_ = 0;
};

}  // namespace

Json python_value(const SyntaxNode& node, const PythonVariables& variables) {
  return Walker(variables)(node);
}

bool python_truth(const Json& value) {
  if (value.is_string()) return !value.get_ref<const std::string&>().empty();
  return value.is_array() ? !value.empty() : real_of(value) != 0;
}

}  // namespace autotune
