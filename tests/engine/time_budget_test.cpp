// Time budgets, by the scripted GPU's own clock.
#include <gmock/gmock.h>

#include <cmath>

#include "engine/engine_fixture.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

class TimeBudget : public EngineFixture {
 protected:
  /// Block 128 is a tenth faster. A launch takes `seconds` at the tuned size, times the ratio of sizes to
  /// `power`.
  void script(double seconds, double power) {
    backend.time_us = [=](const Launched& run) {
      return 2 +
             1e6 * seconds * std::pow(static_cast<double>(run.n) / n, power) * (run.block == 128 ? 0.9 : 1);
    };
  }

  /// Returns the seconds that it took.
  double tune_within(double budget, const std::string& more = {}) {
    const double start = backend.seconds;
    profile = tune(fmt::format(R"({{"budget": "{}s", "block": [128, 64, 192, 256, 384, 512, 768, 1024] {}}})",
                               budget, more));
    return backend.seconds - start;
  }

  KernelProfile profile;
};

TEST_F(TimeBudget, BoundsTheWholeRunAndAdvisesOneThatHoldsTheWinner) {
  for (const double seconds : {1e-4, 0.003, 0.02, 0.1, 0.3}) {
    for (const double power : {0, 1, 2}) {
      SCOPED_TRACE(fmt::format("{} s a launch, growing with the power {}", seconds, power));
      script(seconds, power);
      EXPECT_LE(tune_within(3), 3 * 1.25);
      if (const double advised = reports.back().needed_budget; advised > 0) {
        EXPECT_EQ(best().launch.config.block.x, 256);
        EXPECT_THAT(warnings.back(), mentions("keeps its baseline", fmt::format("--budget {}s", advised)));
        EXPECT_LE(tune_within(advised), advised);
      }
      EXPECT_EQ(best().launch.config.block.x, 128);
    }
  }
}

TEST_F(TimeBudget, AWinnerThatWasNotProbedToTheEndIsNeverStored) {
  script(0.01, 0);
  backend.status = [](const Launched& run) {
    return run.block == 128 && run.n > n ? Status::wrong : Status::ok;
  };
  for (int tenths = 1; tenths < 80; ++tenths) {
    (void)tune_within(tenths / 10.0);
    ASSERT_EQ(best().launch.config.block.x, 256);
    ASSERT_EQ(profile.sizes.empty(), reports.back().needed_budget > 0);
  }
  EXPECT_FALSE(profile.sizes.empty());
}

TEST_F(TimeBudget, IsSharedByAllSizesAndKeepsThoseThatWereFinished) {
  script(0.01, 1);
  const std::string sizes = R"(, "sizes": ["64K", "256K", "16M", "32M"])";
  EXPECT_LE(tune_within(3, sizes), 3);
  EXPECT_THAT(saved.back().sizes, testing::SizeIs(2));
  ASSERT_THAT(reports, testing::SizeIs(3));
  EXPECT_THAT(warnings, testing::ElementsAre(mentions("n=16777216", "the later sizes")));
  (void)tune_within(reports.back().needed_budget, sizes);
  EXPECT_THAT(profile.sizes, testing::SizeIs(4));
}

TEST_F(TimeBudget, ASearchThatCouldGoOnLeavesTimeToVerify) {
  script(0.005, 1);
  EXPECT_LE(
      tune_within(
          5,
          R"(, "waves": [0, 1, 2], "params": {"A": [1, 2, 3, 4, 5, 6, 7, 8], "B": [1, 2, 3, 4, 5, 6, 7, 8]})"),
      5);
  EXPECT_EQ(best().launch.config.block.x, 128);
  EXPECT_THAT(reports.back().trials, testing::SizeIs(testing::Gt(100)));
}

TEST_F(TimeBudget, WithNoneALongKernelSaysHowLongItWillTake) {
  script(0.3, 1);
  (void)tune(R"({"block": null})");
  ASSERT_THAT(steps, testing::SizeIs(testing::Gt(2)));
  for (const auto& [at, step] : steps) EXPECT_NEAR(step.seconds_left / (backend.seconds - at), 1, 0.5);
  EXPECT_TRUE(steps.back().second.is_verifying);
}

}  // namespace
}  // namespace autotune::test
