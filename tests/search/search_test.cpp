// What a search promises whatever the times are.
#include "search/search.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "core/random_bits.hpp"
#include "helpers/property.hpp"
#include "search/function_evaluator.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

std::vector<Point> tried(const Space& space, const SearchOptions& options) {
  FunctionEvaluator evaluator(bowl);
  return points_of(search(space, evaluator, options));
}

Space billion(std::function<bool(const Point&)> admits) {
  return {{parameter(1000), parameter(1000), parameter(1000)}, std::move(admits)};
}

RC_GTEST_PROP(Search, SpendsItsBudgetOnDistinctAdmittedPoints, (std::uint64_t seed)) {
  const auto draw = [](std::size_t low, std::size_t high) {
    return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
  };
  Space space;
  for (std::size_t k = draw(0, 4); k > 0; --k)
    space.parameters.push_back(parameter(draw(1, 5), draw(0, 1) == 1));
  const auto hash = [&](const Point& point) {
    return std::accumulate(point.begin(), point.end(), seed, random_bits);
  };
  space.admits = [&, one_in = draw(1, 4)](const Point& point) { return hash(point) % one_in == 0; };
  std::size_t admitted = 0;
  for (std::uint64_t i = 0; i < space.size(); ++i) admitted += space.admits(space.at(i)) ? 1 : 0;

  // Many ties, and from no failures to nothing else.
  FunctionEvaluator evaluator([&, failing = draw(0, 5)](const Point& point) {
    return static_cast<double>(hash(point) % 5) - static_cast<double>(failing);
  });
  evaluator.batch = draw(0, 12);
  const std::size_t budget = draw(1, 40);
  const std::vector<Point> points =
      points_of(search(space, evaluator, {.budget = {static_cast<std::int64_t>(budget)}, .seed = seed}));

  RC_ASSERT(points.size() == std::min(budget, admitted));
  RC_ASSERT(std::set(points.begin(), points.end()).size() == points.size());
  RC_ASSERT(std::ranges::all_of(points, [&](const Point& point) { return space.contains(point); }));
  RC_ASSERT(evaluator.prefetched == points);
}

TEST(Search, TheSameSeedGivesTheSameSearch) {
  const Space space{{parameter(30), parameter(30, true), parameter(30)}};
  EXPECT_EQ(tried(space, {.budget = {60}, .seed = 1}), tried(space, {.budget = {60}, .seed = 1}));
  EXPECT_NE(tried(space, {.budget = {60}, .seed = 1}), tried(space, {.budget = {60}, .seed = 2}));
}

TEST(Search, TheFirstPointsLeadOnceEachAndCountAgainstTheBudget) {
  const Space space{{parameter(6), parameter(6)}};
  const std::vector<Point> first{{99, -1}, {2, 2}, {99, -1}};
  EXPECT_THAT(tried(space, {.budget = {1}, .first = first}), ElementsAre(first[0]));
  for (const std::int64_t budget : {2, 30, 36, 37, 38}) {
    const std::vector<Point> points = tried(space, {.budget = {budget}, .first = first});
    ASSERT_THAT(points, SizeIs(std::min<std::int64_t>(budget, 37)));
    EXPECT_THAT(std::set(points.begin(), points.end()), SizeIs(points.size()));
    EXPECT_EQ(points[0], first[0]);
    EXPECT_EQ(points[1], first[1]);
  }
}

TEST(Search, ACheapSpaceIsTriedInFullOneBuildAfterAnother) {
  const Space space{{parameter(32), parameter(3, true), parameter(5), parameter(3, true)}};
  FunctionEvaluator evaluator(bowl);
  const std::vector<Point> points = points_of(search(space, evaluator, {.first = {{8, 2, 1, 2}}}));
  ASSERT_THAT(points, SizeIs(space.size()));
  EXPECT_EQ(evaluator.prefetched_at_screen.front(), space.size());
  int builds = 1;
  for (std::size_t i = 1; i < points.size(); ++i) {
    builds += points[i][1] != points[i - 1][1] || points[i][3] != points[i - 1][3] ? 1 : 0;
  }
  EXPECT_EQ(builds, 9);
}

TEST(Search, WithNoBudgetManyPointsOrManyBuildsGetAFewHundredTrials) {
  EXPECT_THAT(tried({{parameter(100), parameter(100)}}, {}), SizeIs(256));
  EXPECT_THAT(tried({{parameter(20, true), parameter(20, true)}}, {}), SizeIs(256));
}

TEST(Search, AFewAdmittedPointsInALargeProductAreAllTried) {
  const Space space{{parameter(600), parameter(600)},
                    [](const Point& point) { return point[0] == point[1]; }};
  EXPECT_THAT(tried(space, {}), SizeIs(600));
}

TEST(Search, AnEmptySpaceGivesTheFirstPointsAlone) {
  const auto nothing = [](const Point&) { return false; };
  EXPECT_THAT(tried({{parameter(5)}, nothing}, {}), IsEmpty());
  EXPECT_THAT(tried({{parameter(0)}}, {.first = {{7}}}), ElementsAre(Point{7}));
  EXPECT_THAT(tried(billion(nothing), {.first = {{1, 2, 3}}}), ElementsAre(Point{1, 2, 3}));
}

TEST(Search, AHugeSpaceIsBarelyLookedAtBeforeItsFirstTrial) {
  for (const std::int64_t one_in : {1, 1000}) {
    std::size_t asked = 0;
    std::size_t asked_at_first = 0;
    const Space space =
        billion([&](const Point& point) { return ++asked, (point[0] + point[1]) % one_in == 0; });
    FunctionEvaluator evaluator([&](const Point& point) {
      if (asked_at_first == 0) asked_at_first = asked;
      return bowl(point);
    });
    EXPECT_THAT(search(space, evaluator, {.budget = {100}}), SizeIs(100));
    EXPECT_LT(asked_at_first, 100'000);
  }
}

TEST(Search, ASpaceTooSparseToSampleIsExploredFromItsFirstPoint) {
  const Space space =
      billion([](const Point& point) { return point[0] == 5 && point[1] == 6 && point[2] <= 500; });
  EXPECT_THAT(tried(space, {.budget = {30}, .first = {{5, 6, 7}}}), SizeIs(30));
}

TEST(Search, AListedSpaceMayHaveAProductOfAnySize) {
  std::vector<Point> diagonal;
  for (std::int64_t value = 1; value <= 50; ++value) diagonal.emplace_back(20, value);
  const Space space{std::vector(20, parameter(50)),
                    [&](const Point& point) { return point == Point(20, point[0]); }};
  EXPECT_THAT(tried(space, {.listed = diagonal}), testing::UnorderedElementsAreArray(diagonal));
  EXPECT_THAT(tried(space, {.budget = {40}, .listed = diagonal}), SizeIs(40));
}

TEST(Search, TheCompilersHaveABatchInHandWhileAnotherIsScreened) {
  FunctionEvaluator evaluator(bowl);
  std::vector<std::size_t> screened;
  const auto note = [&](const std::vector<PointTrial>& trials, std::size_t planned) {
    screened.push_back(trials.size());
    EXPECT_EQ(planned, 80);
  };
  search({{parameter(50, true), parameter(50, true)}}, evaluator, {.budget = {80}, .on_progress = note});
  ASSERT_THAT(screened, SizeIs(evaluator.prefetched_at_screen.size()));
  for (std::size_t i = 0; i < screened.size(); ++i) {
    EXPECT_GE(evaluator.prefetched_at_screen[i], std::min<std::size_t>(80, screened[i] + evaluator.batch));
  }
}

TEST(Search, ATimeBudgetEndsTheSearchButNotBeforeTheFirstPoint) {
  FunctionEvaluator evaluator(bowl);
  evaluator.time_is_left = [] { return false; };
  const auto trials = search({{parameter(1000)}}, evaluator, {.budget = {.seconds = 60}, .first = {{4}}});
  ASSERT_THAT(trials, SizeIs(testing::AllOf(testing::Ge(1), testing::Le(evaluator.batch))));
  EXPECT_EQ(trials.front().point, Point{4});
}

TEST(Search, OnlyTheEvaluatorSaysWhenTimeIsOver) {
  for (const double seconds : {1e-9, 3600.0}) {
    FunctionEvaluator evaluator(bowl);
    evaluator.time_is_left = [&] { return evaluator.prefetched_at_screen.size() < 3; };
    EXPECT_THAT(search({{parameter(1000)}}, evaluator, {.budget = {.seconds = seconds}}),
                SizeIs(3 * evaluator.batch));
  }
}

TEST(Search, LookingThroughASparseSpaceEndsWithTheSearchsTime) {
  std::size_t asked = 0;
  const Space space = billion([&](const Point& point) { return ++asked, point == Point{5, 6, 7}; });
  FunctionEvaluator evaluator(bowl);
  evaluator.time_is_left = [&] { return asked < 500'000; };
  EXPECT_THAT(search(space, evaluator, {.budget = {.seconds = 3600}, .first = {{5, 6, 7}}}), SizeIs(1));
  EXPECT_THAT(asked, testing::AllOf(testing::Ge(500'000), testing::Lt(1'000'000)));
}

TEST(Search, AmpleTimeTriesEveryPointAndStops) {
  EXPECT_THAT(tried({{parameter(20), parameter(20, true)}}, {.budget = {.seconds = 3600}}), SizeIs(400));
}

}  // namespace
}  // namespace autotune::test
