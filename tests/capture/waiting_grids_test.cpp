#include "capture/run/waiting_grids.hpp"

#include <gtest/gtest.h>

#include <array>

namespace autotune::test {
namespace {

class Waiting : public testing::Test {
 protected:
  static inject::LaunchCall waiter(CUstream stream, unsigned blocks, std::string_view symbol = "k") {
    return {.symbol = symbol, .shape = {{blocks}, {256}}, .stream = stream};
  }
  CUstream stream(std::size_t number) { return reinterpret_cast<CUstream>(&handles_.at(number)); }

  inject::WaitingGrids grids{132};

 private:
  std::array<int, 4> handles_{};
};

TEST_F(Waiting, AGridOnEverySmCanStarveAnyStreamButItsOwn) {
  grids.add(waiter(nullptr, 131));
  EXPECT_FALSE(grids.can_be_starved(stream(0)));
  grids.add(waiter(nullptr, INT32_MAX));
  EXPECT_TRUE(grids.can_be_starved(stream(0)));
  EXPECT_FALSE(grids.can_be_starved(nullptr));
  EXPECT_FALSE(grids.can_be_starved(CU_STREAM_LEGACY));
}

TEST_F(Waiting, SmallGridsAddUpAcrossStreamsButNotWithinOne) {
  for (const unsigned blocks : {50, 100, 100, 70})
    grids.add(waiter(stream(0), blocks, std::to_string(blocks)));
  grids.add(waiter(stream(1), 31));
  EXPECT_FALSE(grids.can_be_starved(stream(3)));
  grids.add(waiter(stream(2), 1));
  EXPECT_TRUE(grids.can_be_starved(stream(3)));
  EXPECT_FALSE(grids.can_be_starved(stream(2)));
  EXPECT_EQ(grids.largest_waiter_beside(stream(3)), "100");
  EXPECT_EQ(grids.largest_waiter_beside(stream(0)), "k");
}

TEST_F(Waiting, EachThreadsDefaultStreamIsAnotherStream) {
  grids.add(waiter(CU_STREAM_PER_THREAD, 132));
  EXPECT_FALSE(grids.can_be_starved(CU_STREAM_PER_THREAD));
  std::thread([&] { EXPECT_TRUE(grids.can_be_starved(CU_STREAM_PER_THREAD)); }).join();
}

TEST_F(Waiting, CapturedLaunchesCountInTheStreamThatTheGraphRunsIn) {
  for (int i = 0; i < 2; ++i) grids.add_to_graphs(waiter(stream(0), 66));
  EXPECT_FALSE(grids.can_be_starved(stream(1)));
  grids.add_graph_launch(stream(1));
  EXPECT_FALSE(grids.can_be_starved(stream(1)));
  EXPECT_TRUE(grids.can_be_starved(stream(0)));
}

TEST_F(Waiting, ALaunchIsHeldOnlyIfItCouldStarveAnEarlierWinner) {
  grids.add_winner(stream(0));
  grids.add(waiter(stream(0), 264));
  grids.add(waiter(stream(1), 1));
  EXPECT_FALSE(grids.can_starve_earlier_winner()) << "the small launch may be what the large one waits for";
  grids.add(waiter(stream(1), 132));
  EXPECT_TRUE(grids.can_starve_earlier_winner());
  grids.forget_starvable_winners();
  EXPECT_FALSE(grids.can_starve_earlier_winner());
}

}  // namespace
}  // namespace autotune::test
