#include "core/formulas.hpp"

#include "helpers/matchers.hpp"
#include "helpers/python.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

std::int64_t evaluate(std::string_view text, std::int64_t n = 10) {
  Formulas formulas({"n", "", "notes"});
  return formulas.evaluate(formulas.add(text), {n, 0, 7});
}

auto evaluating(std::string text) {
  return [text = std::move(text)] { return evaluate(text); };
}

TEST(Formulas, DivisionRoundsAsInPython) {
  EXPECT_EQ(evaluate("-7 // 2"), -4);
  EXPECT_EQ(evaluate("-7 % 2"), 1);
  EXPECT_EQ(evaluate("7 % -2"), -1);
  EXPECT_EQ(evaluate("ceil_div(-7, 2)"), -3);
  EXPECT_EQ(evaluate("ceil_div(n, 2)", INT64_MAX), std::int64_t{1} << 62);
}

TEST(Formulas, TakeTheCommandLinesSizes) { EXPECT_EQ(evaluate("16M + 1e3 + 0x10"), (16 << 20) + 1016); }

TEST(Formulas, ANameMayStartWithAKeyword) { EXPECT_EQ(evaluate("notes"), 7); }

TEST(Formulas, WhatIsNotTakenIsNotEvaluated) {
  EXPECT_EQ(evaluate("n and 1 // n", 0), 0);
  EXPECT_EQ(evaluate("1 // n if n else 5", 0), 5);
}

TEST(Formulas, ReachBothEndsOfSixtyFourBitsAndNoFurther) {
  EXPECT_EQ(evaluate("(-2) ** 63"), INT64_MIN);
  EXPECT_EQ(evaluate("-1 << 63"), INT64_MIN);
  EXPECT_EQ(evaluate("n % -1", INT64_MIN), 0);
  EXPECT_EQ(evaluate("1 ** n + (0 << n)", INT64_MAX), 1);
  for (const char* text :
       {"2 ** 63", "1 << 63", "(-1 << 63) // -1", "-(-1 << 63)", "next_pow2(2 ** 62 + 1)"}) {
    EXPECT_THAT(evaluating(text), fails_with<BadInput>(text, "64 bits"));
  }
}

TEST(Formulas, AFailureShowsTheValuesThatCausedIt) {
  EXPECT_THAT(evaluating("n / 3"), fails_with<BadInput>("\"n / 3\" with n=10", "ceil_div"));
  EXPECT_THAT(evaluating("1 % (n - 10)"), fails_with<BadInput>("division by zero"));
}

TEST(Formulas, MistakesSayWhatToWrite) {
  EXPECT_THAT(evaluating("n && 1"), fails_with<BadInput>("'and'"));
  EXPECT_THAT(evaluating("n ? 1 : 2"), fails_with<BadInput>("a if condition else b"));
  EXPECT_THAT(evaluating("2^24"), fails_with<BadInput>("'**'"));
  EXPECT_THAT(evaluating("n * 0.5"), fails_with<BadInput>("no fractions"));
  EXPECT_THAT(evaluating("nodes"), fails_with<BadInput>("did you mean 'notes'"));
  EXPECT_THAT(evaluating("ceildiv(n, 2)"), fails_with<BadInput>("did you mean 'ceil_div'"));
  EXPECT_THAT(evaluating("min(n)"), fails_with<BadInput>("at least 2"));
  EXPECT_THAT(evaluating("(n"), fails_with<BadInput>("expected ')' at the end"));
  EXPECT_THAT(evaluating(""), fails_with<BadInput>("expected a number"));
}

TEST(Formulas, HugeOnesAreRefusedBeforeTheStackOrTheClockRunsOut) {
  for (const std::string piece : {"(", "-", "not ", "1+", "2**", "min(1,", "1 if 1 else ", "1<"}) {
    std::string text;
    for (int i = 0; i < 100000; ++i) text += piece;
    EXPECT_THROW(evaluate(text + '1'), BadInput) << piece;
  }
  // A chained comparison uses its middle twice, so nesting them doubles the work at each level.
  std::string text = "n";
  for (int i = 0; i < 40; ++i) text = fmt::format("(0 < {} < 99)", text);
  EXPECT_THAT(evaluating(text), fails_with<BadInput>("too large"));
}

// Prints random expressions, most without parentheses, each with the value that Python gives it. "error" is
// for one that Python cannot evaluate in integers, or that passes through a value beyond 64 bits.
constexpr std::string_view oracle = R"py(
import ast, random
random.seed(1)
def expression(depth):
    if depth == 0:
        return random.choice(["n", "0", "1", "2", "3", "7", "62", "4294967296", "9223372036854775807"])
    form = random.choice(["{} %s {}" % op for op in "+ - * // % ** << >> & | < <= > >= == != and or".split()] + [
        "-{}", "~{}", "({})", "({})", "(not {})", "({} if ({}) else {})", "min({}, {})", "max({}, {}, {})",
        "ceil_div({}, {})", "xor({}, {})", "next_pow2({})"])
    return form.format(*(expression(random.randrange(depth)) for _ in range(3)))
def fits(value):
    if isinstance(value, float) or not -2**63 <= value < 2**63: raise OverflowError
    return value
class Checked(ast.NodeTransformer):
    def generic_visit(self, node):
        super().generic_visit(node)
        call = lambda name, *args: ast.Call(ast.Name(name, ast.Load()), list(args), [])
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Pow, ast.LShift)):
            node = call(type(node.op).__name__, node.left, node.right)
        return call("fits", node) if isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Call)) else node
scope = dict(fits=fits, n=-5, ceil_div=lambda a, b: -(-a // b), xor=lambda a, b: a ^ b,
             next_pow2=lambda a: 1 << max(a - 1, 0).bit_length(),
             Pow=lambda a, b: a ** min(b, 64 + b % 2), LShift=lambda a, b: a << min(b, 64))
for _ in range(5000):
    text = expression(5)
    tree = ast.fix_missing_locations(Checked().visit(ast.parse(text, mode="eval")))
    try: print(text, int(eval(compile(tree, "", "eval"), scope)), sep=";")
    except (ArithmeticError, ValueError): print(text, "error", sep=";")
)py";

TEST(Formulas, AgreeWithPython) {
  const std::string interpreter = python_with("ast");
  if (interpreter.empty()) GTEST_SKIP() << "needs python3";
  const Ran python = run_command({interpreter, "-c", std::string(oracle)});
  const std::vector<std::string> lines = split(trim(python.out), '\n');
  ASSERT_EQ(lines.size(), 5000U) << python.err;
  for (const std::string& line : lines) {
    const std::vector<std::string> parts = split(line, ';');
    Formulas formulas({"n"});
    const int root = formulas.add(parts[0]);
    if (parts[1] == "error") {
      EXPECT_THROW((void)formulas.evaluate(root, {-5}), BadInput) << line;
    } else {
      EXPECT_EQ(std::to_string(formulas.evaluate(root, {-5})), parts[1]) << line;
    }
  }
}

}  // namespace
}  // namespace autotune::test
