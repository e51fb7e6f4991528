#include "search/space.hpp"

#include <numeric>
#include <set>

#include "helpers/matchers.hpp"
#include "helpers/property.hpp"
#include "support/errors.hpp"

namespace autotune::test {
namespace {

Space space_of(const std::vector<int>& counts) {
  Space space;
  for (const int count : counts) {
    std::vector<std::int64_t> values(count);
    std::iota(values.begin(), values.end(), 1);
    space.parameters.push_back({"knob", values});
  }
  return space;
}

std::vector<Point> draw(const Space& space, std::uint64_t seed, std::size_t most = SIZE_MAX) {
  std::vector<Point> points;
  for (Shuffle shuffle(space, seed); points.size() < most;) {
    auto point = shuffle.next(UINT64_MAX);
    if (!point) break;
    points.push_back(std::move(*point));
  }
  return points;
}

RC_GTEST_PROP(Shuffle, VisitsEachAdmittedPointOnce, (std::uint64_t seed)) {
  Space space = space_of(*rc::gen::container<std::vector<int>>(3, rc::gen::inRange(0, 8)));
  space.admits = [](const Point& point) { return point[0] != point[1]; };
  std::multiset<Point> admitted;
  for (std::uint64_t i = 0; i < space.size(); ++i) {
    if (space.contains(space.at(i))) admitted.insert(space.at(i));
  }
  const std::vector<Point> drawn = draw(space, seed);
  RC_ASSERT(std::multiset(drawn.begin(), drawn.end()) == admitted);
  RC_ASSERT(std::set(drawn.begin(), drawn.end()).size() == drawn.size());
}

TEST(Shuffle, TheSeedDecidesTheOrder) {
  const Space space = space_of({10, 10});
  EXPECT_EQ(draw(space, 1), draw(space, 1));
  EXPECT_NE(draw(space, 1), draw(space, 2));
}

TEST(Shuffle, SpreadsOverASpaceTooLargeToList) {
  std::set<std::int64_t> slowest_knob;
  for (const Point& point : draw(space_of(std::vector(18, 10)), 1, 200)) slowest_knob.insert(point.back());
  EXPECT_EQ(slowest_knob.size(), 10U);
}

TEST(Shuffle, GivesUpOnASpaceThatAdmitsNothing) {
  Space space = space_of(std::vector(18, 10));
  space.admits = [](const Point&) { return false; };
  Shuffle shuffle(space, 1);
  EXPECT_EQ(shuffle.next(100), std::nullopt);
  EXPECT_FALSE(shuffle.spent());
}

TEST(Space, OneThatCannotBeCountedIsRefused) {
  EXPECT_THAT([] { return space_of(std::vector(19, 10)).size(); }, fails_with<BadInput>("2^63"));
}

}  // namespace
}  // namespace autotune::test
