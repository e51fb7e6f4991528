// How good the points are that a search finds, on made-up spaces whose optimum is 1.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "search/function_evaluator.hpp"
#include "search/search.hpp"

namespace autotune::test {
namespace {

constexpr int seeds = 5;

/// The mean over the seeds.
double best_time(const Space& space, Evaluator& evaluator, std::int64_t budget) {
  double sum = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    sum += std::ranges::min(search(space, evaluator, {.budget = {budget}, .seed = seed}), {},
                            &PointTrial::time_us)
               .time_us();
  }
  return sum / seeds;
}

TEST(SearchQuality, FindsTheFloorOfAValleyInAMillionPoints) {
  FunctionEvaluator evaluator(bowl);
  EXPECT_LE(best_time({std::vector(6, parameter(10))}, evaluator, 200), 2);
}

TEST(SearchQuality, FindsAnOptimumAtTheEdgeOfTheFailures) {
  FunctionEvaluator evaluator([](const Point& p) {
    const auto tile = static_cast<double>(p[0] * p[1]);
    return tile > 48 ? -1 : 48 / tile * bowl({p[2], p[3]});
  });
  EXPECT_LT(best_time({std::vector(4, parameter(16, true))}, evaluator, 150), 1.05);
}

TEST(SearchQuality, LearnsThatAlignedValuesAreFaster) {
  FunctionEvaluator evaluator(
      [](const Point& p) { return (p[0] % 64 == 0 ? 1 : 2) * (p[1] % 64 == 0 ? 1 : 2) * bowl({p[2]}); });
  EXPECT_EQ(best_time({{parameter(200), parameter(200), parameter(8)}}, evaluator, 150), 1);
}

TEST(SearchQuality, UsesWhatTheRunnerKnows) {
  const auto hidden = [](const Point& p) {
    return static_cast<float>((p[0] * 389 + p[1] * 631) % 1009) / 1009;
  };
  const Space space{{parameter(60), parameter(60)}};
  FunctionEvaluator evaluator([&](const Point& p) { return 1 + 100 * std::abs(hidden(p) - 0.3F); });
  const double blind = best_time(space, evaluator, 60);
  evaluator.known = [&](const Point& p) { return std::vector{hidden(p)}; };
  EXPECT_LT(best_time(space, evaluator, 60) - 1, (blind - 1) / 3);
}

TEST(SearchQuality, WhenCompilesAreTheCostHalfThePointsNeedNone) {
  const Space space{{parameter(100, true), parameter(100, true), parameter(8)}};
  FunctionEvaluator evaluator(bowl);
  std::set<Point> builds;
  const std::vector<PointTrial> trials = search(space, evaluator, {});
  for (const PointTrial& trial : trials) builds.insert({trial.point[0], trial.point[1]});
  EXPECT_LT(builds.size(), trials.size() * 6 / 10);
}

TEST(SearchQuality, ABuildThatDidNotCompileIsNotChosenAgain) {
  struct EvenBuildsFail : FunctionEvaluator {
    using FunctionEvaluator::FunctionEvaluator;
    std::vector<Trial> screen(std::span<const Point> points) override {
      std::vector<Trial> trials = FunctionEvaluator::screen(points);
      for (std::size_t i = 0; i < points.size(); ++i) {
        if (points[i][0] % 2 == 0) trials[i] = {.status = Status::compile_error};
      }
      return trials;
    }
  } evaluator(bowl);
  const std::vector<PointTrial> trials =
      search({{parameter(4, true), parameter(200)}}, evaluator, {.budget = {200}});
  EXPECT_TRUE(
      std::all_of(trials.begin() + 40, trials.end(), [](const PointTrial& trial) { return trial.timing; }));
}

TEST(SearchQuality, ManyCompilersDoNotMakeTheSearchRandom) {
  FunctionEvaluator evaluator(bowl);
  evaluator.batch = 128;
  EXPECT_LE(best_time({std::vector(4, parameter(16, true))}, evaluator, 128), 4);
}

}  // namespace
}  // namespace autotune::test
