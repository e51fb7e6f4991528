// Winners with other parameters, macros or types than the baseline's.
#include <algorithm>

#include "engine/winners_fixture.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using testing::SizeIs;

TEST_F(Winners, ThePlainFormGetsTheBestWithTheBaselinesParameters) {
  backend.time_us = [](const Launched& run) {
    return (run.block == 128 ? 8.0 : 10.0) / static_cast<double>(run.param("T"));
  };
  const KernelProfile entry = tune(R"({"kernel": "k<T>", "params": {"T": [1, 2]}})");
  EXPECT_EQ(served(entry, n), "block 128, T=2");
  EXPECT_EQ(served(entry, n, Reach::plain), "block 128, T=1");
  EXPECT_FALSE(entry.tuned_build);
}

TEST_F(Winners, ThePlainFormGetsAParameterThatOnlyShapesTheLaunch) {
  backend.time_us = [](const Launched& run) { return 640.0 / static_cast<double>(run.param("B")); };
  const std::string grid =
      R"({"threads": null, "waves": null, "block": [256], "grid": ["B"], "params": {"B": [64, 128]})";
  EXPECT_EQ(served(tune(grid + "}"), n, Reach::plain), "block 256, B=128");

  // The launch site would go on passing the baseline's value.
  const KernelProfile passed =
      tune(grid + R"(, "args": [{"type": "int32", "value": "B"}, {"type": "float32", "count": "n"}]})");
  EXPECT_EQ(served(passed, n, Reach::plain), "block 256, B=64");
  EXPECT_EQ(served(passed, n), "block 256, B=128");
}

TEST_F(Winners, ThePlainFormNeedsNoMoreSharedMemoryThanTheBaselineHas) {
  backend.time_us = [](const Launched& run) {
    return run.block == 512 ? 5.0 : run.block == 128 ? 7.0 : 10.0;
  };
  const KernelProfile opted_in = tune(R"({"shared_bytes": "65536 + block_x * 4"})");
  EXPECT_EQ(served(opted_in, n), "block 512");
  EXPECT_EQ(served(opted_in, n, Reach::plain), "block 128");

  const KernelProfile growing =
      tune(R"({"shared_bytes": "n // 2**14 * block_x", "max_shared_bytes": 100000})");
  EXPECT_EQ(served(growing, n, Reach::plain), "block 512");
  EXPECT_EQ(served(growing, 2 * n), "block 512");
  EXPECT_EQ(served(growing, 2 * n, Reach::plain), "block 256");
}

/// M=2 is a little faster at the first size, and M=3 much faster at the second.
class Macros : public Winners {
 protected:
  static constexpr const char* patch = R"({"macros": {"M": [1, 2, 3]}, "sizes": ["1M", "2M"]})";

  Macros() {
    backend.time_us = [](const Launched& run) {
      const std::vector<double> by_macro = run.n == n ? std::vector{10., 8., 9.} : std::vector{10., 10., 5.};
      return by_macro.at(static_cast<std::size_t>(run.param("M") - 1)) * (run.block == 128 ? 0.9 : 1);
    };
  }
};

TEST_F(Macros, OneBuildIsChosenAcrossSizes) {
  KernelProfile entry = tune(patch);
  EXPECT_EQ(to_string(entry.tuned_build.value().config), "block 256, M=3");
  EXPECT_EQ(served(entry, n), "block 128, M=3");
  entry.tuned_build.reset();
  EXPECT_EQ(served(entry, n), "block 128, M=1");
}

TEST_F(Macros, ABuildsFallbackPassesTheProbes) {
  wrong_where([](const Launched& run) { return run.param("M") == 3 && run.block == 256 && run.n == 1; });
  EXPECT_EQ(to_string(tune(patch).tuned_build.value().config), "block 128, M=3");
  wrong_where([](const Launched& run) { return run.param("M") == 3 && run.n == 1; });
  EXPECT_EQ(to_string(tune(patch).tuned_build.value().config), "block 256, M=2");
}

TEST_F(Macros, AWinnerThatFailsInItsBuildsRaceIsTakenBack) {
  wrong_where([&](const Launched& run) { return reports.size() == 2 && run.in_race && run.block == 128; });
  const KernelProfile entry = tune(patch);
  EXPECT_EQ(served(entry, 2 * n), "block 256, M=3");
}

TEST_F(Winners, AnotherTypeServesNoLargerSizeThanItWasCheckedAt) {
  backend.time_us = [](const Launched& run) { return run.params.at(0).cpp_name == "int" ? 5.0 : 10.0; };
  const KernelProfile profile = tune(R"({"kernel": "k<INDEX>", "params": {"INDEX": ["size_t", "int"]},
      "args": [{"name": "n", "type": "int64", "value": "n"}, {"name": "y", "type": "float32", "count": "4 * n"}]})");
  const Winner& winner = profile.sizes.at(0).winners.at(0);
  ASSERT_EQ(winner.config.params.at(0).cpp_name, "int");
  const std::int64_t largest = std::ranges::max(backend.probed, {}, &Launched::n).n / 4;
  EXPECT_GE(largest, 64 * n);
  EXPECT_EQ(value_of(winner.max_size, "n"), largest);
}

TEST_F(Winners, AnotherTypeThatFailsOnlyFarAboveItsSizeServesTheSizesBelow) {
  backend.time_us = [](const Launched& run) { return run.params.at(0).cpp_name == "int" ? 5.0 : 10.0; };
  wrong_where([](const Launched& run) { return run.params.at(0).cpp_name == "int" && run.n > 16 * n; });
  const KernelProfile profile = tune(R"({"kernel": "k<INDEX>", "params": {"INDEX": ["size_t", "int"]}})");
  const Winner& winner = profile.sizes.at(0).winners.at(0);
  ASSERT_EQ(winner.config.params.at(0).cpp_name, "int");
  EXPECT_THAT(value_of(winner.max_size, "n").value_or(0),
              testing::AllOf(testing::Ge(4 * n), testing::Lt(5 * n)));
}

TEST_F(Winners, ANarrowerIntegerDoesNotWinWhereNoLookupCouldLimitIt) {
  backend.time_us = [](const Launched& run) { return run.params.at(0).cpp_name == "int" ? 5.0 : 10.0; };
  EXPECT_FALSE(tune(R"({"macros": {"INDEX": ["size_t", "int"]}})").tuned_build);
  const KernelProfile profile = tune(R"({"kernel": "k<INDEX>", "params": {"INDEX": ["size_t", "int"]},
      "sizes": [{"n": 1000000, "k": 4}], "axes": ["n"],
      "args": [{"name": "n", "type": "int32", "value": "n"}, {"name": "y", "type": "float32", "count": "k * n"}]})");
  EXPECT_THAT(profile.sizes.at(0).winners, SizeIs(0));
  EXPECT_THAT(reports.back().unverifiable, mentions("'k'", "axes"));
}

}  // namespace
}  // namespace autotune::test
