#include "capture/run/waiting_grids.hpp"

#include <gtest/gtest.h>

#include <array>

#include "core/architectures.hpp"

namespace autotune::test {
namespace {

/// The H100 has 132 SMs of 2,048 threads.
class Waiting : public testing::Test {
 protected:
  /// The kernel's symbol is the number of its blocks.
  void launch(CUstream stream, unsigned blocks, bool may_wait) {
    grids.add({.symbol = std::to_string(blocks), .shape = {{blocks}, {256}}, .stream = stream}, may_wait);
  }
  CUstream stream(std::size_t number) { return reinterpret_cast<CUstream>(&handles_.at(number)); }

  inject::WaitingGrids grids{describe_gpu("h100")};

 private:
  std::array<int, 3> handles_{};
};

TEST_F(Waiting, AGridOnEverySmMattersOnceThereIsASecondStream) {
  launch(nullptr, 132, true);
  launch(CU_STREAM_LEGACY, 5000, false);
  EXPECT_FALSE(grids.can_block_a_stream());
  launch(stream(0), 5000, false);
  EXPECT_TRUE(grids.can_block_a_stream());
}

TEST_F(Waiting, KernelsThatNeverWaitAndGridsThatCannotBeResidentDoNotMatter) {
  for (std::size_t i = 0; i < 3; ++i) {
    launch(stream(i), 500, false);
    launch(stream(i), 132 * 8 + 1, true);
  }
  EXPECT_FALSE(grids.can_block_a_stream());
  launch(stream(0), 132 * 8, true);
  EXPECT_TRUE(grids.can_block_a_stream());
}

TEST_F(Waiting, SmallGridsAddUpAcrossStreamsButNotWithinOne) {
  for (const unsigned count : {50, 100, 100, 70}) launch(stream(0), count, true);
  launch(stream(1), 31, true);
  EXPECT_FALSE(grids.can_block_a_stream());
  launch(stream(2), 1, true);
  EXPECT_TRUE(grids.can_block_a_stream());
  EXPECT_EQ(grids.largest_waiter(), "100");
}

TEST_F(Waiting, EachThreadsDefaultStreamIsAnotherStream) {
  launch(CU_STREAM_PER_THREAD, 132, true);
  launch(CU_STREAM_PER_THREAD, 1, false);
  EXPECT_FALSE(grids.can_block_a_stream());
  std::thread([&] { launch(CU_STREAM_PER_THREAD, 1, false); }).join();
  EXPECT_TRUE(grids.can_block_a_stream());
}

}  // namespace
}  // namespace autotune::test
