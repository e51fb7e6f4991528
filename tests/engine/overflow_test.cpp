// Configs whose arithmetic overflows at a size that is too large to probe.
#include "engine/overflow.hpp"

#include <fmt/format.h>

#include "compile/request.hpp"
#include "engine/winners_fixture.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

class Overflow : public Winners {
 protected:
  /// Gives k(n, columns, order, y) that body, in which `Index` has BITS bits and `row` is the thread's index.
  /// The scripted GPU finds nothing wrong, and runs 32 bits twice as fast as 64.
  void compile(const std::string& body) {
    provider.script = [this, body](const KernelConfig& config, Compiled& function) {
      static const Toolkit toolkit = Toolkit::find();
      const std::string source =
          fmt::format(R"(using Index = {};
          constexpr int BITS = 8 * sizeof(Index);
          extern "C" __global__ void k(int n, int columns, const int* order, float* y) {{
            const Index row = Index(blockIdx.x) * blockDim.x + threadIdx.x;
            if (row < n) {{ {} }} }})",
                      value_of(config.params, "BITS") == 32 ? "int" : "long long", body);
      function.kernel.entry = "k";
      function.ptx = compile_with_nvrtc({toolkit, {write("k.cu", source)}, "k", {"compute_90", "sm_90"}}).ptx;
    };
    backend.time_us = [](const Launched& run) { return run.param("BITS") == 32 ? 5.0 : 10.0; };
  }

  static std::string patch(bool is_macro, const char* axes) {
    return fmt::format(R"({{"kernel": "{}", "{}": {{"BITS": [64, 32]}}, "block": [256], "axes": {},
        "sizes": [{{"n": 4096, "columns": 8}}], "args": [
        {{"name": "n", "type": "int32", "value": "n"}}, {{"name": "columns", "type": "int32", "value": "columns"}},
        {{"name": "order", "type": "int32", "count": "n", "range": [0, "n"], "access": "in"}},
        {{"name": "y", "type": "float32", "count": "n * columns"}}]}})",
                       is_macro ? "k" : "k<BITS>", is_macro ? "macros" : "params", axes);
  }

  static constexpr const char* both_axes = R"(["n", "columns"])";
  static constexpr const char* fills_row = "for (int i = 0; i < columns; ++i) y[row * columns + i] += 1;";
};

TEST_F(Overflow, LimitsTheSizesOfATemplateArgument) {
  compile(fills_row);
  const Winner winner = tune(patch(false, both_axes)).sizes.at(0).winners.at(0);
  ASSERT_EQ(value_of(winner.config.params, "BITS"), 32);
  EXPECT_LT(value_of(winner.max_size, "n").value() * value_of(winner.max_size, "columns").value(), INT32_MAX);
}

TEST_F(Overflow, KeepsAMacroFromWinning) {
  compile(fills_row);
  EXPECT_FALSE(tune(patch(true, both_axes)).tuned_build);
  EXPECT_THAT(reports.back().unverifiable, mentions("BITS=32", "would overflow at n=", "template argument"));
}

TEST_F(Overflow, IsFoundBehindABufferOfIndices) {
  compile("for (int i = 0; i < columns; ++i) y[Index(order[row]) * columns + i] += 1;");
  EXPECT_FALSE(tune(patch(true, both_axes)).tuned_build);
}

TEST_F(Overflow, AlongASizeThatIsNoAxisKeepsAConfigFromWinning) {
  compile(fills_row);
  EXPECT_THAT(tune(patch(false, R"(["n"])")).sizes.at(0).winners, testing::IsEmpty());
  EXPECT_THAT(reports.back().unverifiable, mentions("would overflow", "'columns'", "\"axes\""));
}

TEST_F(Overflow, ThatTheBaselineSharesIsNoObstacle) {
  compile("for (int i = 0; i < columns; ++i) y[int(row) * columns + i] += 1;");
  EXPECT_TRUE(tune(patch(true, both_axes)).tuned_build);
}

TEST_F(Overflow, IsFoundInAStoredValue) {
  compile("y[row] = row * 1000 % columns;");
  EXPECT_FALSE(tune(patch(true, both_axes)).tuned_build);
}

TEST_F(Overflow, IsFoundLateInALoopOverASizeThatIsNoAxis) {
  // The compiler widens a signed index in such a loop, but must keep an unsigned one narrow.
  compile(
      "for (unsigned i = 0; i < columns; ++i) y[BITS == 32 ? i * n + unsigned(row) : size_t(i) * n + row] += "
      "1;");
  EXPECT_THAT(tune(patch(false, R"(["n"])")).sizes.at(0).winners, testing::IsEmpty());
  EXPECT_THAT(reports.back().unverifiable, mentions("'columns'"));
}

TEST_F(Overflow, AlongAnAxisIsNotBlamedOnAnotherSize) {
  compile("for (int i = 0; i < columns; ++i) y[size_t(row * 32 / 31) * columns + i] += 1;");
  EXPECT_THAT(tune(patch(false, R"(["n"])")).sizes.at(0).winners, testing::SizeIs(1));
}

TEST_F(Overflow, InAHashIsNoObstacleAndHidesNoOther) {
  const std::string if_hash = "unsigned h = row * 2654435761U; h ^= h >> 15; if ((h * 40503 + row) >> 28) ";
  compile(if_hash + "y[row] += 1;");
  EXPECT_TRUE(tune(patch(true, both_axes)).tuned_build);
  provider = {};
  compile(if_hash + "y[0] += 1; " + fills_row);
  EXPECT_FALSE(tune(patch(true, both_axes)).tuned_build);
}

TEST_F(Overflow, OfAnIntIsNoneOfAnUnsigned) {
  // The largest n is 2^30, where three times the row lies between 2^31 and 2^32.
  compile("if (BITS == 32) y[unsigned(row) * 3 / 7] += 1;");
  EXPECT_TRUE(tune(patch(true, both_axes)).tuned_build);
  provider = {};
  compile("if (BITS == 32) y[int(row) * 3 / 7] += 1;");
  EXPECT_FALSE(tune(patch(true, both_axes)).tuned_build);
}

TEST_F(Winners, AnotherBoolServesNoLargerSizeThanItWasCheckedAt) {
  backend.time_us = [](const Launched& run) { return run.param("B") == 1 ? 5.0 : 10.0; };
  const KernelProfile profile = tune(R"({"kernel": "k<B>", "block": [256], "params": {"B": [false, true]}})");
  EXPECT_EQ(served(profile, 60 * n), "block 256, B=1");
  EXPECT_EQ(served(profile, 100 * n), "block 256, B=0");
}

TEST_F(Winners, TheLargestProbeCountsOnlyIfAllItsDataPasses) {
  backend.time_us = [](const Launched& run) { return run.param("B") == 1 ? 5.0 : 10.0; };
  wrong_where([](const Launched& run) {
    return run.param("B") == 1 && run.n > 16 * n && run.data == TestData::Kind::uniform;
  });
  const KernelProfile profile =
      tune(R"({"kernel": "k<B>", "block": [256], "params": {"B": [false, true]}, "args": [
      {"name": "x", "type": "uint8", "count": "n", "access": "in"}, {"name": "y", "type": "float32", "count": "n"}]})");
  EXPECT_EQ(served(profile, 4 * n), "block 256, B=1");
  EXPECT_EQ(served(profile, 20 * n), "block 256, B=0");
}

TEST_F(Winners, AMacroThatFailsTheLargestProbeServesNowhere) {
  backend.time_us = [](const Launched& run) { return run.params.at(0).cpp_name == "Narrow" ? 5.0 : 10.0; };
  constexpr const char* patch = R"({"macros": {"INDEX": ["Wide", "Narrow"]}})";
  EXPECT_TRUE(tune(patch).tuned_build);
  wrong_where([](const Launched& run) { return run.params.at(0).cpp_name == "Narrow" && run.n > 16 * n; });
  EXPECT_FALSE(tune(patch).tuned_build);
}

TEST_F(Winners, AMacroThatCannotWinLeavesTheOtherConfigsInTheRace) {
  backend.time_us = [](const Launched& run) {
    return run.params.at(0).cpp_name == "int" ? 5.0 : run.block == 128 ? 7.0 : 10.0;
  };
  EXPECT_EQ(served(tune(R"({"macros": {"INDEX": ["size_t", "int"]}})"), n), "block 128, INDEX=size_t");
}

}  // namespace
}  // namespace autotune::test
