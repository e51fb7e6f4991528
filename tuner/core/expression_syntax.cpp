#include "core/expression_syntax.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using Kind = SyntaxNode::Kind;

constexpr std::size_t max_depth = 200;
constexpr std::size_t max_terms = 100000;
constexpr std::size_t max_string_length = 256;

struct Operator {
  std::string_view token;
  int precedence;
};

// A token must come before any that is its prefix, as "**" does before "*".
constexpr int logical_not = 3;
constexpr int relational = 4;
constexpr int unary_sign = 11;
constexpr std::array<Operator, 22> operators{{
    {"or", 1},          {"and", 2},         {"<<", 8},          {">>", 8},
    {"<=", relational}, {">=", relational}, {"==", relational}, {"!=", relational},
    {"<", relational},  {">", relational},  {"in", relational}, {"not", relational},
    {"|", 5},           {"^", 6},           {"&", 7},           {"+", 9},
    {"-", 9},           {"**", 12},         {"*", 10},          {"//", 10},
    {"/", 10},          {"%", 10},
}};

[[noreturn]] void too_deep() { throw BadInput("it nests more than {} deep", max_depth); }

void adopt(SyntaxNode& parent, SyntaxNode operand) {
  parent.depth = std::max(parent.depth, operand.depth + 1);
  parent.terms += operand.terms;
  if (parent.depth > max_depth) too_deep();
  if (parent.terms > max_terms) throw BadInput("it is too large: it has more than {} terms", max_terms);
  parent.operands.push_back(std::move(operand));
}

template <class... Operands>
SyntaxNode make(Kind kind, std::string_view text, Operands... operands) {
  SyntaxNode node{kind, std::string(text)};
  node.operands.reserve(sizeof...(operands));
  (adopt(node, std::move(operands)), ...);
  return node;
}

SyntaxNode constant(Json value) { return {Kind::constant, {}, {}, std::move(value)}; }

bool is_digit(char c) { return c >= '0' && c <= '9'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(trim(text)) {}

  SyntaxNode whole() {
    SyntaxNode node = sequence("", true);
    if (!peek().empty()) expected("the end");
    return node;
  }

 private:
  // This runs many times for each token, so it is quick where there is no space to skip.
  std::string_view peek() { return rest_.empty() || rest_.front() > ' ' ? rest_ : rest_ = trim(rest_); }

  [[noreturn]] void expected(std::string_view what) {
    if (sees("&") || sees("|")) throw BadInput("write 'and' and 'or', as in Python");
    if (sees("?")) throw BadInput("write 'a if condition else b', as in Python");
    if (peek().empty()) throw BadInput("expected {} at the end", what);
    throw BadInput("expected {} before '{:.20}'", what, rest_);
  }

  /// The empty token is the end of the text.
  bool sees(std::string_view token) {
    if (token.empty()) return peek().empty();
    if (!peek().starts_with(token.front()) || !rest_.starts_with(token)) return false;
    const bool cuts_a_word = is_identifier_char(token.back()) && rest_.size() > token.size() &&
                             is_identifier_char(rest_[token.size()]);
    return !cuts_a_word;
  }

  bool accept(std::string_view token) {
    if (!sees(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) expected(token.empty() ? "the end" : fmt::format("'{}'", token));
  }

  template <class Rule>
  SyntaxNode nested(Rule rule) {
    if (++depth_ > max_depth) too_deep();
    SyntaxNode node = rule();
    --depth_;
    return node;
  }

  /// Parses items through `close`. With `groups`, a lone item with no comma is returned as itself.
  SyntaxNode sequence(std::string_view close, bool groups) {
    SyntaxNode list{Kind::list};
    while (!sees(close)) {
      SyntaxNode item = expression();
      const bool is_first = list.operands.empty();
      if (is_first && (sees("for") || (groups && !sees(",")))) {
        if (sees("for")) item = clauses(std::move(item));
        expect(close);
        return item;
      }
      adopt(list, std::move(item));
      if (!accept(",")) break;
    }
    expect(close);
    return list;
  }

  SyntaxNode clauses(SyntaxNode item) {
    const auto inner = [&] { return clauses(std::move(item)); };
    if (accept("for")) {
      const std::string_view variable = word();
      expect("in");
      SyntaxNode values = binary(1);
      return make(Kind::loop, variable, std::move(values), nested(inner));
    }
    if (!accept("if")) return make(Kind::list, "", std::move(item));
    SyntaxNode condition = binary(1);
    return make(Kind::conditional, "", std::move(condition), nested(inner), make(Kind::list, ""));
  }

  SyntaxNode expression() {
    SyntaxNode value = binary(1);
    if (!accept("if")) return value;
    SyntaxNode condition = binary(1);
    expect("else");
    return make(Kind::conditional, "", std::move(condition), std::move(value),
                nested([&] { return expression(); }));
  }

  SyntaxNode binary(int lowest) {
    SyntaxNode node = nested([&] { return unary(lowest); });
    std::optional<SyntaxNode> compared;  // the last operand of a chain of comparisons
    for (;;) {
      const char next = peek().empty() ? ' ' : rest_.front();
      const auto* op = std::ranges::find_if(
          operators, [&](const Operator& o) { return o.token.front() == next && sees(o.token); });
      if (op == operators.end() || op->precedence < lowest) return node;
      expect(op->token);
      if (op->token == "not") expect("in");
      const std::string_view text = op->token == "not" ? "not in" : op->token;
      SyntaxNode right = nested([&] { return binary(text == "**" ? unary_sign : op->precedence + 1); });
      const bool is_comparison = op->precedence == relational;
      const std::optional<SyntaxNode> chained =
          std::exchange(compared, is_comparison ? std::optional(right) : std::nullopt);
      node = is_comparison && chained ? make(Kind::operation, "and", std::move(node),
                                             make(Kind::operation, text, *chained, std::move(right)))
                                      : make(Kind::operation, text, std::move(node), std::move(right));
    }
  }

  SyntaxNode unary(int lowest) {
    if (lowest <= logical_not && accept("not")) return make(Kind::operation, "not", binary(logical_not));
    for (const std::string_view token : {"-", "+", "~"}) {
      if (accept(token)) return make(Kind::operation, token, binary(unary_sign));
    }
    SyntaxNode node = atom();
    while (accept("[")) {
      node = make(Kind::subscript, "", std::move(node), expression());
      expect("]");
    }
    return node;
  }

  SyntaxNode atom() {
    if (accept("(")) return sequence(")", true);
    if (accept("[")) return sequence("]", false);
    if (accept("{")) return make(Kind::call, "set", sequence("}", false));
    if (sees("'") || sees("\"")) return string();
    if (sees(".") || (!rest_.empty() && is_digit(rest_.front()))) return number();
    std::string_view name = word();
    if (name == "True" || name == "true") return constant(true);
    if (name == "False" || name == "false") return constant(false);
    if ((name == "math" || name == "np" || name == "numpy") && accept(".")) name = word();
    if (!accept("(")) return make(Kind::name, name);
    SyntaxNode call = sequence(")", false);
    if (call.kind == Kind::loop) return make(Kind::call, name, std::move(call));
    call.kind = Kind::call;
    call.text = name;
    return call;
  }

  std::string_view word() {
    std::size_t length = 0;
    while (length < peek().size() && is_identifier_char(rest_[length])) ++length;
    const std::string_view name = rest_.substr(0, length);
    if (!is_identifier(name)) expected("a number or a name");
    rest_.remove_prefix(length);
    return name;
  }

  SyntaxNode string() {
    const std::size_t end = rest_.find(rest_.front(), 1);
    const std::string text(rest_.substr(1, end - 1));
    if (end == std::string_view::npos || text.size() > max_string_length ||
        text.find_first_of("\\\r\n") != std::string::npos) {
      expected(fmt::format("a closed string of up to {} characters, with no escapes,", max_string_length));
    }
    rest_.remove_prefix(end + 1);
    return constant(text);
  }

  SyntaxNode number() {
    const bool is_hex = rest_.starts_with("0x");
    std::string digits;
    for (; !rest_.empty(); rest_.remove_prefix(1)) {
      const char c = rest_.front();
      const bool signs_exponent = (c == '-' || c == '+') && !is_hex && lower_case(digits).ends_with('e');
      if (!is_identifier_char(c) && c != '.' && !signs_exponent) break;
      if (c != '_') digits += c;
      if (digits.size() > max_string_length) break;
    }
    const char* const end = digits.data() + digits.size();
    const auto is_all = [&](std::from_chars_result read) {
      return read.ec == std::errc() && read.ptr == end;
    };
    SyntaxNode node{Kind::constant, digits};
    std::int64_t integer = 0;
    double real = 0;
    if (is_all(std::from_chars(digits.data() + (is_hex ? 2 : 0), end, integer, is_hex ? 16 : 10))) {
      node.value = integer;
    } else if (digits.find_first_of(".eE") != std::string::npos &&
               is_all(std::from_chars(digits.data(), end, real))) {
      node.value = real;
    }
    return node;
  }

  std::string_view rest_;
  std::size_t depth_ = 0;
};

}  // namespace

std::set<std::string> SyntaxNode::free_names() const {
  std::set<std::string> names;
  if (kind == Kind::name) names.insert(text);
  for (const SyntaxNode& operand : operands) {
    std::set<std::string> inner = operand.free_names();
    if (kind == Kind::loop && &operand == &operands.back()) inner.erase(text);
    names.merge(inner);
  }
  return names;
}

SyntaxNode parse_expression(std::string_view text) {
  if (trim(text).empty()) throw BadInput("it is empty; expected a number or a name");
  return Parser(text).whole();
}

}  // namespace autotune
