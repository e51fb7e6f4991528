#include "analysis/formula_fit.hpp"

#include <functional>

#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

std::string fitted(const std::function<std::int64_t(std::int64_t w, std::int64_t h)>& quantity) {
  std::vector<analysis::Measurement> observations;
  for (const auto& [w, h] : {std::pair(1024, 3072), {2560, 1280}, {4096, 4352}, {1536, 2048}, {3328, 1024}})
    observations.push_back({{w, h}, quantity(w, h)});
  const auto formula = analysis::fit_formula({"w", "h"}, observations);
  return formula ? formula->text : "none";
}

TEST(FormulaFit, FindsProductsFractionsAndSums) {
  EXPECT_EQ(fitted([](auto, auto) { return 256; }), "256");
  EXPECT_EQ(fitted([](auto w, auto h) { return 3 * w * h; }), "w * h * 3");
  EXPECT_EQ(fitted([](auto w, auto) { return w / 4; }), "ceil_div(w, 4)");
  EXPECT_EQ(fitted([](auto, auto h) { return h + 1; }), "h + 1");
  EXPECT_EQ(fitted([](auto w, auto h) { return std::max(w, h); }), "max(w, h)");
}

TEST(FormulaFit, RoundsAnEdgeThatIsLeftAloneUp) {
  EXPECT_EQ(fitted([](auto w, auto h) { return w * (h - 1) - 1; }), "w * h");
}

TEST(FormulaFit, FindsNoneForWhatIsNoSuchFormula) {
  EXPECT_EQ(fitted([](auto w, auto h) { return w % 1000 * (h % 7 + 1); }), "none");
  EXPECT_EQ(fitted([](auto, auto) { return 0; }), "none");
}

}  // namespace
}  // namespace autotune::test
