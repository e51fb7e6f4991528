#include "capture/work_division.hpp"

#include <functional>
#include <set>

#include "capture/advice.hpp"
#include "core/architectures.hpp"
#include "engine/config_space.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using Kind = WorkDivision::Kind;

/// A kernel is played by two functions of its launch.
class Division : public testing::Test, public ShapeTester {
 protected:
  bool passes(const Shape& shape) override { return is_right(shape); }
  double time_us(const Shape& shape) override { return is_right(shape) ? time(shape) : 0; }

  static std::int64_t threads(const Shape& shape) { return threads_of(shape.grid, shape.block)[0]; }

  WorkDivision divide(const Shape& shape) {
    own = shape;
    division = find_work_division(own, kernel, gpu, *this);
    spec = {.baseline = {own.block}};
    set_launch_rule(own, division, gpu, spec);
    return division;
  }

  [[nodiscard]] PlannedLaunch place(Dims block, std::int64_t doublings = 0) const {
    KernelConfig config = spec.baseline;
    config.block = block;
    if (!config.params.empty()) config.params[0].value = doublings;
    return SpecFormulas(spec, 132).place(config, spec.sizes.front(), 0);
  }

  [[nodiscard]] Retuning advice_for(Dims block, std::int64_t doublings = 0) const {
    const SizeReport report{.trials = {Trial{place(block, doublings).launch}, Trial{place(own.block).launch}},
                            .baseline = 1};
    return advise({.launches = {{.shape = own, .site = "app.cu:12"}}}, kernel.blocks, division, report,
                  has_made_up_data);
  }

  const Gpu gpu = describe_gpu("h100");
  KernelInfo kernel{.blocks = {.block_rank = 3, .reads_grid_size = true}};
  std::function<bool(const Shape&)> is_right;
  std::function<double(const Shape&)> time = [](const Shape&) { return 10.0; };
  bool has_made_up_data = true;
  Shape own;
  WorkDivision division;
  Spec spec;
};

TEST_F(Division, AThreadForEachItemKeepsItsThreadsAndMayRoundUp) {
  is_right = [](const Shape& shape) { return threads(shape) >= 1'000'000; };
  EXPECT_EQ(divide({{3907}, {256}}).kind, Kind::by_thread);
  EXPECT_EQ(place({1024}).launch.grid.x, 977);
  const Retuning advice = advice_for({384});
  EXPECT_THAT(advice.reason, mentions("wherever the block is 256", "<<<(grid * 2 + 2) / 3, 384>>>"));
  EXPECT_FALSE(advice.is_proved);
  EXPECT_THAT(advice.needs, testing::ElementsAre(mentions("check each thread's index")));
  EXPECT_EQ(advice.site, "app.cu:12");
  EXPECT_EQ(advice.baseline().launch.config.block.x, 256);
  EXPECT_EQ(advice.best, 1);
  EXPECT_THAT(advice.evidence, mentions("and on made-up data"));
  has_made_up_data = false;
  EXPECT_THAT(advice_for({384}).evidence, mentions("but on no other data"));
}

TEST_F(Division, OnlyASmallProvedLaunchIsSpreadOverPartsOfWarps) {
  is_right = [&](const Shape& shape) { return threads(shape) == threads(own); };
  divide({{16}, {256}});
  EXPECT_THAT(spec.block[0], testing::IsEmpty());
  kernel.blocks = {.freedom = BlockFreedom::any, .block_rank = 1};
  divide({{4096}, {256}});
  EXPECT_THAT(spec.block[0], testing::IsEmpty());
  divide({{32}, {256}});
  EXPECT_THAT(spec.block[0], testing::IsSupersetOf({8, 16, 32, 1024}));
  EXPECT_THAT(spec.block[0], testing::Not(testing::Contains(4)));
  EXPECT_EQ(place({8}).launch.grid.x, 1024);
}

TEST_F(Division, ABlockIsNeverWiderThanTheWholeLaunch) {
  kernel.blocks = {.freedom = BlockFreedom::any, .block_rank = 1};
  is_right = [](const Shape&) { return true; };
  divide({{2}, {32}});
  EXPECT_TRUE(place({64}).ok());
  EXPECT_FALSE(place({128}).ok());
}

TEST_F(Division, WithNoBoundsCheckTheAdviceNamesTheMultiple) {
  kernel.blocks = {.freedom = BlockFreedom::any, .block_rank = 2};
  is_right = [](const Shape& shape) {
    return threads_of(shape.grid, shape.block) == threads_of({1536, 64}, {});
  };
  divide({{96, 4}, {16, 16}});
  EXPECT_FALSE(place({1024}).failure.empty());
  const Retuning advice = advice_for({512, 1});
  EXPECT_TRUE(advice.is_proved);
  EXPECT_THAT(advice.reason, mentions("<<<dim3(grid.x / 32, grid.y * 16), 512>>>"));
  EXPECT_THAT(advice.needs,
              testing::ElementsAre(mentions("grid.x * 16", "a multiple of 512"), mentions("65535")));
}

TEST_F(Division, ABlockForEachRowKeepsItsGridAndNarrowsOnlyIfItLoops) {
  is_right = [](const Shape& shape) { return shape.grid.x >= 500 && shape.block.x >= 20; };
  EXPECT_EQ(divide({{500}, {256}, 1024}).kind, Kind::by_block);
  EXPECT_FALSE(place({32}).failure.empty()) << "these rows happen to be short, and others may not be";
  EXPECT_THAT(advice_for({512}).reason, mentions("<<<grid, 512, shared * 2>>>"));

  time = [](const Shape& shape) { return 1e4 / shape.block.x; };
  divide({{500}, {256}, 1024});
  EXPECT_EQ(place({32}).failure, "");
  EXPECT_EQ(place({32}).launch.shared_bytes, 1024);
}

TEST_F(Division, NoBlockIsTriedThatTheCodeRulesOut) {
  std::set<unsigned> widths;
  is_right = [&](const Shape& shape) {
    widths.insert(shape.block.x);
    return shape == own;
  };
  kernel.blocks.tied_sides[0] = 256;
  EXPECT_EQ(divide({{500}, {256}}).kind, Kind::tied);
  EXPECT_THAT(widths, testing::ElementsAre(256));

  kernel.blocks.tied_sides[0] = 0;
  kernel.blocks.longest_sides[0] = 270;
  EXPECT_EQ(divide({{500}, {256}}).kind, Kind::tied);
  EXPECT_THAT(widths, testing::ElementsAre(128, 256));
}

TEST_F(Division, ALoopThatFailsWithAWiderBlockIsSearchedWithNoneWider) {
  kernel.resources.static_shared_bytes = 4;
  is_right = [](const Shape& shape) { return shape.block.x <= 256; };
  time = [](const Shape& shape) { return 1e7 / static_cast<double>(threads(shape)); };
  EXPECT_TRUE(divide({{512}, {256}}).loops_over_grid);
  EXPECT_FALSE(place({384}).ok());
  EXPECT_TRUE(place({128}, 1).ok());
}

TEST_F(Division, IdleThreadsAreNotTakenForALoop) {
  is_right = [](const Shape& shape) { return threads(shape) >= 5; };
  time = [](const Shape& shape) { return 2 + shape.grid.x / 1000.0; };
  EXPECT_EQ(divide({{65536}, {256}}).kind, Kind::unclear);
  kernel.blocks.freedom = BlockFreedom::any;
  EXPECT_FALSE(divide({{65536}, {256}}).loops_over_grid);
  EXPECT_EQ(place({512}).launch.grid.x, 32768);
}

TEST_F(Division, ALoopOverTheGridScalesItsThreadsBothWays) {
  is_right = [](const Shape&) { return true; };
  time = [](const Shape& shape) {
    return 1e7 / static_cast<double>(std::min<std::int64_t>(threads(shape), 270'000));
  };
  EXPECT_TRUE(divide({{1}, {256}}).loops_over_grid);
  EXPECT_THAT(advice_for({512}, 10).reason, mentions("<<<grid * 512, 512>>>"));
  EXPECT_TRUE(divide({{65536}, {256}}).loops_over_grid);
  EXPECT_EQ(place({256}, -3).launch.grid.x, 8192);
  EXPECT_THAT(advice_for({256}, -3).needs, testing::Contains(mentions("8 times as much")));
}

TEST_F(Division, ATiedKernelAndAnUnseenSharedArrayGetNoWiderBlock) {
  is_right = [](const Shape& shape) { return shape.block.x == 256 && shape.grid.x >= 64; };
  EXPECT_EQ(divide({{64}, {256}}).kind, Kind::tied);
  EXPECT_THAT(spec.block[0], testing::ElementsAre(256));

  kernel.resources.static_shared_bytes = 1024;
  is_right = [](const Shape& shape) { return threads(shape) >= 16384; };
  EXPECT_EQ(divide({{64}, {256}}).kind, Kind::by_thread);
  EXPECT_FALSE(place({512}).failure.empty());
}

}  // namespace
}  // namespace autotune::test
