#include <algorithm>

#include "core/formulas.hpp"
#include "core/random_bits.hpp"
#include "helpers/matchers.hpp"
#include "helpers/python.hpp"
#include "helpers/scratch.hpp"
#include "interop/python_formula.hpp"
#include "support/errors.hpp"

namespace autotune::test {
namespace {

std::string value(const std::string& text) { return python_value(parse_expression(text)).dump(); }

std::string repeat(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// `p` is known to be positive, and `q` is not.
const PythonScope scope{{{"p", {"p", true}}, {"q", {"q", false}}}, {{"mode", "fast"}}};

std::string condition(const std::string& text) { return condition_formula(parse_expression(text), scope); }

TEST(PythonValues, ListsAsPeopleWriteThem) {
  EXPECT_EQ(value("[1, 2, 4,]"), "[1,2,4]");
  EXPECT_EQ(value("16, 32"), "[16,32]");
  EXPECT_EQ(value("(8,)"), "[8]");
  EXPECT_EQ(value("{4, 1, 4}"), "[1,4]");
  EXPECT_EQ(value("range(3)"), "[0,1,2]");
  EXPECT_EQ(value("[1, 2] + list(range(32, 96+1, 32))"), "[1,2,32,64,96]");
  EXPECT_EQ(value("list(range(6, 0, -3))"), "[6,3]");
  EXPECT_EQ(value("[2**i for i in range(1, 5) if i != 2]"), "[2,8,16]");
  EXPECT_EQ(value("[i * j for i in (1, 10) for j in range(i, i + 2)]"), "[1,2,100,110]");
  EXPECT_EQ(value("sorted(set(i // 2 for i in range(5)))"), "[0,1,2]");
  EXPECT_EQ(value("[1 << i for i in range(int(math.log2(8)))]"), "[1,2,4]");
  EXPECT_EQ(value("[0] * 2 + [True, false, 'a', \"b\", .5, 1e3, 0x10, 1_000]"),
            R"([0,0,true,false,"a","b",0.5,1000.0,16,1000])");
}

TEST(PythonValues, ArithmeticIsPythons) {
  EXPECT_EQ(value("[-7 // 2, -7 % 2, 7 / 2, -2**2, 2**-1, 2**3**2, -7.5 % 2]"), "[-4,1,3.5,-4,0.5,512,0.5]");
  EXPECT_EQ(value("[1 < 2 < 2, (1 < 2) < 2, 3 not in [1, 2], not 1 in [1], 0 or 5, 1 == 1.0, 1 == '1']"),
            "[false,true,true,false,5,true,false]");
  EXPECT_EQ(value("[max([3, 9]), min(4, 2, 3), len(range(5)), [4, 5][-1], 0 and 1 // 0]"), "[9,2,5,5,0]");
}

TEST(PythonValues, WhatIsNotAValueIsRefused) {
  const auto expect_refused = [](const std::string& text, const std::string& cause) {
    EXPECT_THAT([&] { value(text); }, fails_with<BadInput>(cause)) << text.substr(0, 80);
  };
  expect_refused("open('values.txt')", "never runs Python");
  expect_refused("config.sizes", "'.sizes'");
  expect_refused("lambda p: p", "expected");
  expect_refused("sizes", "unknown name 'sizes'");
  expect_refused(" ", "empty");
  expect_refused("[1, 2", "expected ']' at the end");
  expect_refused("['a]", "closed string");
  expect_refused("[[[1]]]", "within a list");
  expect_refused("[range(9)]", "within a list");
  expect_refused("[1][1]", "no item 1");
  expect_refused("max([])", "empty");
  expect_refused("range(1, 5, 0)", "step");
  expect_refused("1 / 0", "division by zero");
  expect_refused("'a' < 1", "not a number");
  expect_refused("99999999999999999999", "64 bits");
  expect_refused("9**9**9", "64 bits");
  expect_refused("int(1e300)", "64 bits");
}

TEST(PythonValues, TimeAndMemoryAreBounded) {
  const auto expect_bounded = [](const std::string& text, const std::string& limit) {
    EXPECT_THAT([&] { value(text); }, fails_with<BadInput>(limit)) << text.substr(0, 80);
  };
  expect_bounded("range(10**18)", "65536 values");
  expect_bounded("[1] * 10**18", "65536 values");
  expect_bounded("[i for i in range(999) for j in range(999)]", "65536 values");
  expect_bounded("[i for i in range(9999) for j in range(9999) if 0]", "steps");
  for (const char* unit : {"(", "[", "-", "not ", "1 + ", "2 ** ", "1 if 1 else ", "max(", "x["})
    expect_bounded(repeat(unit, 50000) + "1", "200 deep");
  expect_bounded("[1 " + repeat("for i in x ", 50000) + "]", "200 deep");
  expect_bounded(repeat("(0 < ", 20) + "1" + repeat(" < 2)", 20), "terms");
  EXPECT_EQ(value("[] * 10**18"), "[]");
  EXPECT_THAT([] { condition(repeat("abs(", 30) + "q" + repeat(")", 30)); },
              fails_with<BadInput>("characters"));
}

TEST(PythonFormula, StaysReadable) {
  EXPECT_EQ(condition("p==0 or (((p*q+(q-1))))<12*1024"), "p == 0 or p * q + (q - 1) < 12288");
  EXPECT_EQ(condition("32 <= p * q <= 1024"), "32 <= p * q and p * q <= 1024");
  EXPECT_EQ(condition("q / p <= 2.5"), "q * 2 <= 5 * p");
  EXPECT_EQ(condition("p in [1, 4]"), "p == 1 or p == 4");
  EXPECT_EQ(condition("p in range(32, 4097, 32)"), "p >= 32 and p <= 4096 and p % 32 == 0");
  EXPECT_EQ(condition("p ^ q"), "xor(p, q)");
  EXPECT_EQ(condition("mode == 'slow' or p > 2"), "p > 2");
  EXPECT_EQ(condition("mode in ('fast', 'slow') or p > 2"), "1");
  EXPECT_EQ(integer_formula(parse_expression("math.ceil(q / p)"), scope), "ceil_div(q, p)");
  EXPECT_THAT([] { condition("sqrt(p) > 2"); }, fails_with<BadInput>("sqrt()"));
  EXPECT_THAT([] { condition("q in range(p)"); }, fails_with<BadInput>("'in'"));
}

/// Seeded expressions in `p` and `q`. Each divides only by a power of two, so Python's floats are exact.
class Expressions {
 public:
  std::string operator()(int depth) {
    if (depth == 0) return pick({"p", "q", "p", "q", "0", "1", "3", "-2", "0.5", "True"});
    const std::string a = (*this)(depth - 1);
    const std::string b = (*this)(static_cast<int>(random_bits(++draws_, 1) % depth));
    const std::string op = pick({"+", "-", "*", "<", "<=", "==", "!=", ">", ">="});
    const std::string divisor = pick({"p", "4", "(-p)", "0.5", "(p / 4)"});
    return pick(
        {fmt::format("{} {} {}", a, op, b), fmt::format("({}) {} ({})", a, op, b),
         fmt::format("({}) {} {}", a, pick({"/", "//", "%"}), divisor),
         fmt::format("({} != 0 {} not {})", a, pick({"and", "or"}), b),
         fmt::format("({} if {} else q)", a, b), fmt::format("-({})", a),
         fmt::format("{}({})", pick({"abs", "int", "math.ceil", "math.floor"}), a),
         fmt::format("{}({}, {})", pick({"min", "max"}), a, b),
         fmt::format("(int({}) {} 2)", a, pick({"&", "|", "^", "<<", ">>", "**"})),
         fmt::format("(({}) {} {})", a, pick({"in", "not in"}), pick({"[1, p, 0.5]", "range(-3, 9, 2)"})),
         fmt::format("((p, {}) in [(1, 1), (2, q)])", a)});
  }

 private:
  std::string pick(const std::vector<std::string>& choices) {
    return choices[random_bits(++draws_, 1) % choices.size()];
  }

  std::uint64_t draws_ = 0;
};

using AgainstPython = Scratch;

TEST_F(AgainstPython, FormulasGiveWhatPythonGives) {
  const std::string python = python_with("math");
  if (python.empty()) GTEST_SKIP() << "there is no Python to compare with";
  std::vector<std::string> texts(600);
  std::ranges::generate(texts, [make = Expressions()]() mutable { return make(3); });
  constexpr const char* script = R"(
import json, math, sys
points = [{"p": p, "q": q, "math": math} for p in (1, 2, 8) for q in (-3, 0, 1, 5)]
print(json.dumps([[[v["p"], v["q"], bool(eval(t, v)), int(eval(t, v))] for v in points]
                  for t in json.load(open(sys.argv[1]))]))
)";
  const Ran ran = run_command({python, "-c", script, write("texts", Json(texts).dump())});
  ASSERT_EQ(ran.status, 0) << ran;
  const Json answers = Json::parse(ran.out);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const SyntaxNode node = parse_expression(texts[i]);
    Formulas formulas({"p", "q"});
    const int truth = formulas.add(condition_formula(node, scope));
    const int integer = formulas.add(integer_formula(node, scope));
    for (const Json& row : answers.at(i)) {
      const detail::Variables at{row[0].get<std::int64_t>(), row[1].get<std::int64_t>()};
      ASSERT_EQ(python_truth(python_value(node, {{"p", at[0]}, {"q", at[1]}})), row[2].get<bool>())
          << texts[i] << row;
      ASSERT_EQ(formulas.evaluate(truth, at) != 0, row[2].get<bool>()) << texts[i] << row;
      ASSERT_EQ(formulas.evaluate(integer, at), row[3].get<std::int64_t>()) << texts[i] << row;
    }
  }
}

}  // namespace
}  // namespace autotune::test
