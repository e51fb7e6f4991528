#include "profile/profile.hpp"

#include "core/burst_length.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

KernelProfile entry_with(const std::vector<std::int64_t>& sizes, std::uint64_t seed) {
  KernelProfile entry{.build = {"CUDA 13.0.88", "sm_90", {}, {{"k.cu", "1"}, {"old.h", "2"}}, "3"},
                      .rule = {.axes = {"n"}, .extent = {"n"}}};
  for (const std::int64_t n : sizes) entry.sizes.push_back({.size = {{"n", n}}, .seed = seed});
  return entry;
}

auto seeds_by_size(const KernelProfile& entry) {
  std::vector<std::pair<std::int64_t, std::uint64_t>> seeds;
  seeds.reserve(entry.sizes.size());
  for (const SizeResult& result : entry.sizes) seeds.emplace_back(result.size[0].value, result.seed);
  return seeds;
}

TEST(KernelProfile, NewResultsJoinTheOldInOrder) {
  KernelProfile entry = entry_with({10, 30}, 1);
  merge(entry, entry_with({30, 20}, 2));
  EXPECT_THAT(seeds_by_size(entry), ElementsAre(Pair(10, 1), Pair(20, 2), Pair(30, 2)));
}

TEST(KernelProfile, AnEarlierWinnerThatFailsLaterIsRemoved) {
  KernelProfile entry = entry_with({10}, 1);
  entry.sizes[0].winners = {{.config = {{64}}, .valid_at_other_sizes = true},
                            {.config = {{96}}, .valid_at_other_sizes = true}};
  KernelProfile later = entry_with({20}, 2);
  later.failed = {{{64}}};
  merge(entry, later);
  ASSERT_EQ(entry.sizes[0].winners.size(), 1);
  EXPECT_EQ(entry.sizes[0].winners[0].config.block.x, 96);
}

TEST(KernelProfile, ATunedBuildLastsUntilEverySizeIsTunedWithoutIt) {
  KernelProfile entry = entry_with({10, 20}, 1);
  entry.tuned_build = Fallback{};
  merge(entry, entry_with({20}, 2));
  EXPECT_TRUE(entry.tuned_build);
  KernelProfile cut_short = entry_with({10, 20}, 2);
  cut_short.is_build_undecided = true;
  merge(entry, cut_short);
  EXPECT_TRUE(entry.tuned_build);
  merge(entry, entry_with({10, 20}, 2));
  EXPECT_FALSE(entry.tuned_build);
}

TEST(KernelProfile, ABuildIsAnExperimentOnlyUntilItsSpecIsTunedAsItIs) {
  KernelProfile experiment = entry_with({10}, 1);
  experiment.origin.is_experiment = true;
  KernelProfile entry;
  merge(entry, experiment);
  EXPECT_TRUE(entry.origin.is_experiment);
  merge(entry, entry_with({20}, 2));
  merge(entry, experiment);
  EXPECT_FALSE(entry.origin.is_experiment);
}

TEST(KernelProfile, EveryDifferenceIsNamed) {
  KernelProfile now = entry_with({}, 0);
  now.build = {"CUDA 13.1.0", "sm_90a", {"-DX"}, {{"k.cu", "9"}, {"new.h", "2"}}, "4"};
  now.rule.shared_bytes = "4";
  EXPECT_THAT(differences(entry_with({}, 0), now),
              ElementsAre("k.cu changed", "new.h is new", "old.h is no longer included", mentions("[-DX]"),
                          mentions("13.0.88", "13.1.0"), mentions("sm_90a"), mentions("arguments"),
                          mentions("shared memory")));
}

TEST(Settings, ShareABuildByMacrosAndAFunctionByParameters) {
  LaunchRule rule{.params = {"ITEMS"}, .macros = {"TILE"}};
  const auto config = [](unsigned block, int items, int tile) {
    return KernelConfig{.block = {block}, .params = {{"ITEMS", items}, {"TILE", tile}}};
  };
  EXPECT_TRUE(same_build(rule, config(32, 1, 8), config(64, 2, 8)));
  EXPECT_FALSE(same_build(rule, config(32, 1, 8), config(32, 1, 16)));
  EXPECT_FALSE(same_function(rule, config(32, 1, 8), config(32, 2, 8)));
  EXPECT_TRUE(same_function(rule, config(32, 1, 8), config(64, 1, 8)));
  rule.block_is_compiled = true;
  EXPECT_FALSE(same_function(rule, config(32, 1, 8), config(64, 1, 8)));
}

TEST(Timing, AnOutlierMovesNeitherTheTimeNorTheNoise) {
  const Timing timing = summarize({10, 9, 11, 1000, 10});
  EXPECT_EQ(timing.time_us, 10);
  EXPECT_NEAR(timing.noise, 0.148, 0.001);
  EXPECT_EQ(summarize({1, 3}).time_us, 2);
}

TEST(Pacing, RivalsShareABurstLengthUnlessOneIsFarSlower) {
  EXPECT_EQ(burst_length({}, 400, 10, 10), 40);
  EXPECT_EQ(burst_length({}, 400, 10, 30), 40);
  EXPECT_EQ(burst_length({}, 400, 10, 10000), 1);
  EXPECT_EQ(burst_length({Cache::cold}, 400, 10, 10), 1);
}

}  // namespace
}  // namespace autotune::test
