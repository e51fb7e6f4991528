#include "engine/size_boundaries.hpp"

#include "engine/engine_fixture.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Values size(std::int64_t n) { return {{"n", n}}; }

TEST(BordersOf, AreHalfwayByRatioAndKeepASharedAlignment) {
  const std::vector<Values> sizes{size(1 << 24), size(1 << 16), size(1 << 20), size(1 << 27)};
  EXPECT_THAT(boundaries_of(size(1 << 20), sizes, 1),
              testing::UnorderedElementsAre(size(1 << 18), size(1 << 22)));
  EXPECT_THAT(boundaries_of(size(1 << 27), sizes, 1), ElementsAre(size(46 << 20)));
  EXPECT_THAT(boundaries_of(size(7), {size(7), size(1001)}, 1), ElementsAre(size(83)));
  EXPECT_THAT(boundaries_of(size(1000), {size(1000), size(1001)}, 1), IsEmpty());
  EXPECT_THAT(boundaries_of(size(1000), {size(1000)}, 1), IsEmpty());
}

TEST(BordersOf, LeaveOutWhatAThirdSizeServes) {
  const auto image = [](std::int64_t w, std::int64_t h) { return Values{{"w", w}, {"h", h}}; };
  const std::vector<Values> sizes{image(4096, 1024), image(2048, 8192), image(256, 65536)};
  EXPECT_THAT(boundaries_of(sizes[0], sizes, 2), ElementsAre(image(2944, 2880)));
}

class AtTheBorders : public EngineFixture {
 protected:
  /// Block 64 takes 5 us at 2^24 and twice the baseline's time below. Block 128 always takes `runner_up_us`.
  void tune_with(double runner_up_us) {
    backend.time_us = [runner_up_us](const Launched& run) {
      if (run.block == 64) return run.n >= 1 << 24 ? 5.0 : 20.0;
      return run.block == 128 ? runner_up_us : 10.0;
    };
    tune(R"({"sizes": ["1M", "16M"]})");
  }
};

TEST_F(AtTheBorders, AConfigThatLosesThereGivesWayToOneThatIsNearlyAsFast) {
  tune_with(5.1);
  EXPECT_EQ(best().launch.config.block.x, 128U);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(AtTheBorders, AClearWinnerStaysAndRecordsWhereItLost) {
  tune_with(7);
  EXPECT_EQ(best().launch.config.block.x, 64U);
  EXPECT_THAT(warnings, ElementsAre(mentions("block 64", "n=4194304", "tune a size")));
  EXPECT_THAT(saved.back().sizes.at(1).winners.at(0).slow_sizes, ElementsAre(size(1 << 22)));
}

TEST_F(AtTheBorders, AWinnerThatIsWrongThereServesNowhere) {
  favour(64);
  backend.status = [](const Launched& run) {
    return run.block == 64 && run.n == 1 << 22 ? Status::wrong : Status::ok;
  };
  const KernelProfile entry = tune(R"({"sizes": ["1M", "16M"]})");
  ASSERT_EQ(entry.sizes.size(), 2);
  for (const SizeResult& result : entry.sizes) EXPECT_TRUE(result.winners.empty());
}

}  // namespace
}  // namespace autotune::test
