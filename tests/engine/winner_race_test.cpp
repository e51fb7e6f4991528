// How the race settles the winner of each size.
#include <set>

#include "engine/winners_fixture.hpp"
#include "helpers/matchers.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"

namespace autotune::test {
namespace {

using testing::SizeIs;

TEST_F(Winners, OneThatLosesWithAColdCacheGivesWayToOneThatDoesNot) {
  backend.time_us = [](const Launched& run) {
    if (run.method.cache == Cache::cold) return run.block == 64 ? 20.5 : run.block == 128 ? 20.3 : 20.0;
    return run.block == 64 ? 5.0 : run.block == 128 ? 8.0 : 10.0;
  };
  const KernelProfile entry = tune();
  ASSERT_THAT(entry.sizes.at(0).winners, SizeIs(1));
  EXPECT_EQ(served(entry, n), "block 128");
  EXPECT_DOUBLE_EQ(entry.sizes[0].winners[0].other_cache_speedup, 20 / 20.3);
  EXPECT_THAT(format_report("k", reports.back()),
              mentions("if cold", "1.25x", "0.99x", "block 64: 2.00x and 0.98x"));
}

TEST_F(Winners, OneThatLosesWithAColdCacheIsNotCompiledAgain) {
  backend.time_us = [](const Launched& run) {
    if (run.method.cache == Cache::cold) return run.block == 64 ? 30.0 : 20.0;
    return run.block == 64 ? 5.0 : run.block == 128 ? 8.0 : 10.0;
  };
  std::set<unsigned> compiled_again;
  provider.differs_under_nvcc = [&](const KernelConfig& config) {
    compiled_again.insert(config.block.x);
    return false;
  };
  EXPECT_EQ(served(tune(), n), "block 128");
  EXPECT_THAT(compiled_again, testing::ElementsAre(128));
}

TEST_F(Winners, ABaselineThatFailsAfterTheWinnerHasHeldIsStillRefused) {
  // Block 32 loses with a cold cache, so a second final lets block 224 in. That is timed beside the baseline.
  backend.time_us = [](const Launched& run) {
    if (run.method.cache == Cache::cold) return run.block == 32 ? 30.0 : 20.0;
    return run.block == 1024 ? 20.0 : 10 + run.block / 1024.0;
  };
  int cold_baselines = 0;
  backend.status = [&](const Launched& run) {
    const bool fails = run.method.cache == Cache::cold && run.block == 1024 && ++cold_baselines == 2;
    return fails ? Status::wrong : Status::ok;
  };
  EXPECT_THROW(tune(R"({"block": [32, 64, 96, 128, 160, 192, 224, 1024], "baseline": {"block_x": 1024}})"),
               Refusal);
  EXPECT_EQ(cold_baselines, 2);
}

TEST_F(Winners, OthersAreTimedWithAColdCacheOnlyIfEveryFinalistLoses) {
  // Wider blocks are slower with a warm cache, and those up to `widest_loser` lose with a cold one.
  for (const unsigned widest_loser : {32, 320}) {
    std::set<unsigned> timed_cold;
    backend.time_us = [&](const Launched& run) {
      if (run.method.cache == Cache::warm) return run.block == 1024 ? 20.0 : 10 + run.block / 1024.0;
      timed_cold.insert(run.block);
      return run.block <= widest_loser ? 30.0 : 20.0;
    };
    const KernelProfile entry =
        tune(R"({"block": [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 1024],
                                         "baseline": {"block_x": 1024}})");
    EXPECT_EQ(served(entry, n), fmt::format("block {}", widest_loser + 32));
    EXPECT_EQ(timed_cold.contains(384), widest_loser == 320);
  }
}

TEST_F(Winners, ASlowFinalistThatHoldsDoesNotMakeTheLosersLeaveAFewAtATime) {
  int baseline_finals = 0;
  backend.time_us = [&](const Launched& run) {
    if (run.method.cache == Cache::cold) return run.block == 32 || run.block > 960 ? 20.0 : 30.0;
    if (run.in_race && run.block == 32) ++baseline_finals;
    return run.block == 32 ? 20.0 : run.block == 1024 ? 15.0 : 10 + run.block / 1024.0;
  };
  // The occupancy API suggests 1024, which therefore runs in every final.
  Json blocks = Json::array();
  for (int block = 32; block <= 1024; block += 32) blocks.push_back(block);
  const Json patch{{"block", blocks}, {"baseline", {{"block_x", 32}}}};
  EXPECT_EQ(served(tune(patch.dump()), n), "block 992");
  EXPECT_EQ(baseline_finals, 2 * 2);  // The script is asked twice for each final.
}

TEST_F(Winners, OneIsNotServedNearASizeAtWhichItLost) {
  backend.time_us = [](const Launched& run) { return run.block != 64 ? 10.0 : run.n >= 16 * n ? 5.0 : 20.0; };
  const KernelProfile entry = tune(R"({"sizes": ["1M", "16M"]})");
  for (const std::int64_t size : {4 * n + 1, 7 * n}) EXPECT_EQ(served(entry, size), "block 256") << size;
  for (const std::int64_t size : {9 * n, 16 * n, 99 * n}) EXPECT_EQ(served(entry, size), "block 64") << size;
}

TEST_F(Winners, AreThoseOfNvccsCodeWhereNvrtcsDiffers) {
  provider.differs_under_nvcc = [](const KernelConfig& config) { return value_of(config.params, "T") == 2; };
  backend.time_us = [](const Launched& run) { return std::array{10.0, 5.0, 7.0}.at(run.param("T") - 1); };
  wrong_where([&](const Launched& run) { return provider.uses_nvcc && run.param("T") == 2; });
  const KernelProfile entry = tune(R"({"kernel": "k<T>", "block": [256], "params": {"T": [1, 2, 3]}})");
  EXPECT_EQ(served(entry, n), "block 256, T=3");
}

TEST_F(Winners, EachSizeIsSavedAsItIsDecided) {
  backend.status = [](const Launched& run) { return run.n == 2 * n ? Status::fault : Status::ok; };
  EXPECT_THROW(tune(R"({"sizes": ["1M", "2M"]})"), Refusal);
  ASSERT_THAT(saved, SizeIs(1));
  EXPECT_EQ(saved[0].sizes.at(0).baseline.time_us, 10);
}

}  // namespace
}  // namespace autotune::test
