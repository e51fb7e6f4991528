#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "interop/recorded_evaluator.hpp"
#include "interop/recorded_file.hpp"
#include "search/function_evaluator.hpp"

namespace autotune::test {
namespace {

RecordedSpace made_up() {
  RecordedSpace recorded{.parameters = {{"block_size_x"}, {"block_size_y"}}};
  for (std::int64_t x = 1; x <= 32; ++x) {
    for (RecordedParameter& parameter : recorded.parameters) parameter.values[x] = std::to_string(x);
    for (std::int64_t y = 1; y <= x; ++y) {
      recorded.records[{x, y}] = y == 7 ? Record{Status::fault} : Record{Status::ok, bowl({x, y})};
    }
  }
  return recorded;
}

TEST(Replay, SeesOnlyTheTimesThatItAsksFor) {
  RecordedSpace recorded = made_up();
  const std::vector<Point> points = points_of(replay(recorded, {60}, 1));
  ASSERT_EQ(std::set(points.begin(), points.end()).size(), 60);
  for (auto& [point, record] : recorded.records) {
    if (std::ranges::count(points, point) == 0) record = {Status::ok, 1e-3};
  }
  EXPECT_EQ(points_of(replay(recorded, {60}, 1)), points);
}

TEST(Replay, ALargeBudgetTriesEveryConfigAndTimesNoFailure) {
  const RecordedSpace recorded = made_up();
  const std::vector<PointTrial> trials = replay(recorded, {100000}, 0);
  EXPECT_EQ(trials.size(), recorded.records.size());
  for (const PointTrial& trial : trials) EXPECT_EQ(trial.timing.has_value(), trial.point[1] != 7);
}

TEST(RecordedEvaluator, KnowsTheThreadsOfABlockAndHowFullItsWarpsAre) {
  const RecordedSpace recorded = made_up();
  EXPECT_THAT(RecordedEvaluator(recorded).features({32, 32}), testing::ElementsAre(1, 1));
  EXPECT_THAT(RecordedEvaluator(recorded).features({8, 2}),
              testing::ElementsAre(testing::FloatEq(0.4F), 0.5));
}

class PublishedSpaces : public testing::Test {
 protected:
  void SetUp() override {
    if (folder_ == nullptr) GTEST_SKIP() << "AUTOTUNE_SPACES does not name a folder of recorded spaces";
  }
  [[nodiscard]] RecordedSpace read(const std::string& name) const {
    return read_recorded_space(std::filesystem::path(folder_) / (name + ".json.gz"));
  }

 private:
  const char* folder_ = std::getenv("AUTOTUNE_SPACES");
};

TEST_F(PublishedSpaces, BothFormatsOfOneSpaceAgree) {
  const RecordedSpace cache = read("convolution_A100");
  EXPECT_EQ(cache.records.size(), 4362);
  EXPECT_TRUE(cache.records == read("convolution_A100_T4").records);
}

TEST_F(PublishedSpaces, TwoHundredTrialsComeNearTheOptimum) {
  double fraction = 0;
  for (const char* name : {"convolution_A100", "convolution_A4000", "dedispersion_A100", "pnpoly_RTX_3090"}) {
    const RecordedSpace recorded = read(name);
    const auto best = [&](std::int64_t budget, std::uint64_t seed) {
      return std::ranges::min(replay(recorded, {budget}, seed), {}, &PointTrial::time_us).time_us();
    };
    const double optimum = best(std::ssize(recorded.records), 0);
    for (std::uint64_t seed = 0; seed < 5; ++seed) fraction += optimum / best(200, seed) / 20;
  }
  EXPECT_GE(fraction, 0.99);
}

}  // namespace
}  // namespace autotune::test
