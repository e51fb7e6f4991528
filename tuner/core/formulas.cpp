#include "core/formulas.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "core/values.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using detail::Op;
using namespace std::string_view_literals;

constexpr int max_depth = 200;
constexpr int max_operations = 10000;
constexpr std::size_t max_nodes = 100000;  // of all the expressions of a kernel

struct Operator {
  std::string_view token;
  int precedence;
  Op op;
  bool swapped = false;
};

// Python's precedences. A token comes before those that it begins with.
constexpr int comparison = 1;
constexpr std::array<Operator, 17> operators{{
    {"<<", 5, Op::shift_left},
    {">>", 5, Op::shift_right},
    {"<=", comparison, Op::less_equal},
    {">=", comparison, Op::less_equal, true},
    {"==", comparison, Op::equal},
    {"!=", comparison, Op::not_equal},
    {"<", comparison, Op::less},
    {">", comparison, Op::less, true},
    {"|", 2, Op::bit_or},
    {"^", 3, Op::bit_xor},
    {"&", 4, Op::bit_and},
    {"+", 6, Op::add},
    {"-", 6, Op::subtract},
    {"*", 7, Op::multiply},
    {"//", 7, Op::floor_divide},
    {"/", 7, Op::divide},
    {"%", 7, Op::modulo},
}};

}  // namespace

class Formulas::Parser {
 public:
  Parser(Formulas& formulas, std::string_view text) : formulas_(formulas), text_(text), rest_(text) {}

  int parse() {
    const int root = conditional();
    if (!peek().empty()) fail(fmt::format("unexpected '{}'", rest_.substr(0, 20)));
    return root;
  }

 private:
  [[noreturn]] void fail(std::string_view what) const { throw BadInput("in \"{:.200}\": {}", text_, what); }

  std::string_view peek() {
    if (!rest_.empty() && rest_.front() <= ' ') rest_ = trim(rest_);
    return rest_;
  }

  /// Most tokens are ruled out by one character.
  bool sees(std::string_view token) {
    return !peek().empty() && rest_.front() == token.front() && rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!sees(token)) return false;
    const bool cuts_a_word = is_identifier_char(token.back()) && rest_.size() > token.size() &&
                             is_identifier_char(rest_[token.size()]);
    if (!cuts_a_word) rest_.remove_prefix(token.size());
    return !cuts_a_word;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("expected '{}' {}", token, place()));
  }

  std::string place() {
    return peek().empty() ? "at the end" : fmt::format("before '{}'", rest_.substr(0, 20));
  }

  template <class Rule>
  int nested(Rule rule) {
    if (++depth_ > max_depth) fail(fmt::format("it nests more than {} deep", max_depth));
    const int node = (this->*rule)();
    --depth_;
    return node;
  }

  int conditional() {
    const int value = disjunction();
    if (!accept("if")) return value;
    const int condition = disjunction();
    expect("else");
    return formulas_.add(Op::conditional, condition, value, nested(&Parser::conditional));
  }

  int disjunction() {
    int node = conjunction();
    while (accept("or")) node = formulas_.add(Op::logical_or, node, conjunction());
    return node;
  }

  int conjunction() {
    int node = negation();
    while (accept("and")) node = formulas_.add(Op::logical_and, node, negation());
    return node;
  }

  int negation() {
    if (!accept("not")) return comparisons();
    const int operand = nested(&Parser::negation);
    return formulas_.add(Op::equal, operand, formulas_.add_constant(0));
  }

  const Operator* accept_operator(int lowest, int highest) {
    if (sees("&&") || sees("||")) fail("write 'and' and 'or', as in Python");
    const char next = rest_.empty() ? '\0' : rest_.front();
    if (next == '?') fail("write 'a if condition else b', as in Python");
    const auto* found = std::ranges::find_if(
        operators, [&](const Operator& o) { return o.token.front() == next && rest_.starts_with(o.token); });
    if (found == operators.end() || found->precedence < lowest || found->precedence > highest) return nullptr;
    // --size reads 2^24 as a power, so taking it for Python's xor here would be a silent trap.
    if (found->op == Op::bit_xor) fail("'^' is ambiguous: write '**' for a power, or xor(a, b)");
    rest_.remove_prefix(found->token.size());
    return found;
  }

  /// `a < b < c` means `a < b and b < c`.
  int comparisons() {
    int left = arithmetic(comparison + 1);
    std::optional<int> chain;
    while (const Operator* o = accept_operator(comparison, comparison)) {
      const int right = arithmetic(comparison + 1);
      const int link = o->swapped ? formulas_.add(o->op, right, left) : formulas_.add(o->op, left, right);
      chain = chain ? formulas_.add(Op::logical_and, *chain, link) : link;
      left = right;
    }
    return chain.value_or(left);
  }

  int arithmetic(int lowest) {
    int node = unary();
    while (const Operator* o = accept_operator(lowest, std::numeric_limits<int>::max())) {
      node = formulas_.add(o->op, node, arithmetic(o->precedence + 1));
    }
    return node;
  }

  int unary() {
    if (accept("+")) return nested(&Parser::unary);
    if (accept("-")) return subtracted_from(0);
    if (accept("~")) return subtracted_from(-1);
    const int base = primary();
    return accept("**") ? formulas_.add(Op::power, base, nested(&Parser::unary)) : base;
  }

  int subtracted_from(int minuend) {
    const int operand = nested(&Parser::unary);
    return formulas_.add(Op::subtract, formulas_.add_constant(minuend), operand);
  }

  int primary() {
    if (accept("(")) {
      const int node = nested(&Parser::conditional);
      expect(")");
      return node;
    }
    std::size_t length = 0;
    while (length < peek().size() && (is_identifier_char(rest_[length]) || rest_[length] == '.')) ++length;
    if (length == 0) fail("expected a number or a name " + place());
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    if (word.front() >= '0' && word.front() <= '9') return number(word);
    if (word == "True"sv || word == "true"sv) return formulas_.add_constant(1);
    if (word == "False"sv || word == "false"sv) return formulas_.add_constant(0);
    return accept("(") ? call(word) : variable(word);
  }

  int number(std::string_view word) {
    if (word.starts_with("0x")) {
      std::int64_t value = 0;
      const auto [end, error] = std::from_chars(word.data() + 2, word.data() + word.size(), value, 16);
      if (error == std::errc() && end == word.data() + word.size()) return formulas_.add_constant(value);
    }
    try {
      return formulas_.add_constant(parse_count(word));
    } catch (const BadInput&) {
      fail(fmt::format("'{:.100}' is not a 64-bit integer; expressions have no fractions", word));
    }
  }

  int variable(std::string_view name) {
    const auto found = std::ranges::find(formulas_.scope_, name);
    if (found == formulas_.scope_.end()) {
      std::vector<std::string> names = formulas_.scope_;
      std::erase(names, "");
      fail(fmt::format("unknown name '{:.100}'; {}", name, suggest(name, names)));
    }
    const std::int64_t slot = found - formulas_.scope_.begin();
    return formulas_.add({Op::variable, 0, 0, 0, slot}, {std::uint64_t{1} << slot, 1, 1});
  }

  int call(std::string_view name) {
    std::vector<int> arguments{nested(&Parser::conditional)};
    while (accept(",")) arguments.push_back(nested(&Parser::conditional));
    expect(")");
    const auto fold = [&](Op op, std::size_t least, std::size_t most) {
      if (arguments.size() < least || arguments.size() > most) {
        fail(fmt::format("{}() takes {}{} argument(s)", name, least < most ? "at least " : "", least));
      }
      int node = least == 1 ? formulas_.add(op, arguments[0], arguments[0]) : arguments[0];
      for (std::size_t i = 1; i < arguments.size(); ++i) node = formulas_.add(op, node, arguments[i]);
      return node;
    };
    if (name == "min") return fold(Op::min, 2, max_operations);
    if (name == "max") return fold(Op::max, 2, max_operations);
    if (name == "ceil_div") return fold(Op::ceil_div, 2, 2);
    if (name == "xor") return fold(Op::bit_xor, 2, 2);
    if (name == "next_pow2") return fold(Op::next_pow2, 1, 1);
    fail(fmt::format("unknown function '{:.100}'; {}", name,
                     suggest(name, {"min", "max", "ceil_div", "next_pow2", "xor"})));
  }

  Formulas& formulas_;
  std::string_view text_;
  std::string_view rest_;
  int depth_ = 0;
};

Formulas::Formulas(std::vector<std::string> scope) : scope_(std::move(scope)) {
  if (scope_.size() > detail::max_variables) {
    throw BadInput("too many sizes and parameters: the limit is {} in all",
                   detail::max_variables - detail::slot::params);
  }
}

int Formulas::add(std::string_view text) {
  const int root = Parser(*this, text).parse();
  texts_[root] = text;
  return root;
}

int Formulas::add(Op op, int a, int b, int c) {
  Summary summary;
  for (const int operand : {a, b, op == Op::conditional ? c : -1}) {
    if (operand < 0) continue;
    summary.slots |= summaries_[operand].slots;
    summary.depth = std::max(summary.depth, summaries_[operand].depth + 1);
    summary.operations += summaries_[operand].operations;
  }
  if (summary.depth > max_depth || summary.operations > max_operations) {
    throw BadInput("an expression is too large: the limits are {} levels and {} terms", max_depth,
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
