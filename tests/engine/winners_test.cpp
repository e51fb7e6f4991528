#include <algorithm>
#include <set>

#include "engine/engine_fixture.hpp"
#include "helpers/matchers.hpp"
#include "output/terminal.hpp"
#include "profile/lookup/tables.hpp"
#include "support/json.hpp"

#include <autotune/detail/select.hpp>

namespace autotune::test {
namespace {

using testing::Contains;
using testing::Field;
using testing::SizeIs;

class Winners : public EngineFixture {
 protected:
  /// The setting that a program gets.
  std::string served(const KernelProfile& entry, std::int64_t size, Reach reach = Reach::any) const {
    const GpuModel& gpu = backend.session.gpu.model;
    const Tables tables("k", entry.rule, entry.tuned_build.value_or(entry.baseline).config, {{gpu, entry}},
                        reach);
    const detail::DeviceTable target = detail::target_for(tables.kernel(), gpu);
    return to_string(tables.config_of(*detail::select(target, {size}).detail.choice));
  }

  Config config_at(const KernelProfile& entry, std::int64_t size) const {
    const GpuModel& gpu = backend.session.gpu.model;
    const Tables tables("k", entry.rule, entry.baseline.config, {{gpu, entry}}, Reach::any);
    return detail::select(detail::target_for(tables.kernel(), gpu), {size});
  }

  void wrong_where(const std::function<bool(const Launched&)>& is_wrong) {
    backend.status = [is_wrong](const Launched& run) { return is_wrong(run) ? Status::wrong : Status::ok; };
  }
};

TEST_F(Winners, OneThatPassesTheProbesServesOtherSizes) {
  favour(128);
  EXPECT_EQ(served(tune(), 12345), "block 128");
  for (const std::int64_t size : {1, 255, 257, 100003})
    EXPECT_THAT(backend.probed, Contains(Field(&Launched::n, size)));
}

TEST_F(Winners, OneThatFailsAProbeServesNowhereAndTheNextTakesItsPlace) {
  backend.time_us = [](const Launched& run) { return run.block == 128 ? 5.0 : run.block == 64 ? 7.0 : 10.0; };
  wrong_where([](const Launched& run) { return run.block == 128 && run.n % 128 == 1 && run.n > 1; });
  const KernelProfile entry = tune();
  EXPECT_EQ(served(entry, n), "block 64");
  EXPECT_EQ(served(entry, n + 1), "block 64");
  EXPECT_EQ(trial_of(128).status, Status::wrong);
  EXPECT_THAT(trial_of(128).reason, mentions("n=257"));
}

TEST_F(Winners, OneThatIsWrongOnAnyKindOfDataServesNowhere) {
  using enum TestData::Kind;
  favour(128);
  for (const TestData::Kind kind : {zero_start, zeros, counting, wide, negative, spike, infinities, nans}) {
    wrong_where([kind](const Launched& run) { return run.block == 128 && run.data == kind; });
    EXPECT_EQ(served(tune(), n), "block 256") << describe(kind);
    EXPECT_THAT(trial_of(128).reason, mentions(std::string(describe(kind))));
  }
}

TEST_F(Winners, OneThatIsWrongOnlyAboveItsSizeServesNowhere) {
  favour(128);
  wrong_where([](const Launched& run) { return run.block == 128 && run.n > 2 * n; });
  EXPECT_EQ(served(tune(), n), "block 256");
}

TEST_F(Winners, AProvedBlockThatDividesTheBaselinesNeedsNoOtherData) {
  provider.script = [](const KernelConfig&, Compiled& function) {
    function.kernel.blocks.freedom = BlockFreedom::any;
  };
  favour(128);
  const KernelProfile entry = tune();
  EXPECT_EQ(entry.block_freedom, BlockFreedom::any);
  EXPECT_EQ(served(entry, 1000 * n), "block 128");
  EXPECT_THAT(backend.probed, testing::Each(Field(&Launched::data, TestData::Kind::usual)));
}

TEST_F(Winners, AConstantOutputKeepsTheBaseline) {
  favour(128);
  backend.written = {0, 0};
  EXPECT_EQ(served(tune(), n), "block 256");
  EXPECT_THAT(format_report("k", reports.back()), mentions("'y' is always 0", "\"range\""));
}

TEST_F(Winners, ANullPointerToIndicesKeepsTheBaseline) {
  provider.script = [](const KernelConfig&, Compiled& function) {
    function.kernel.entry = "k";
    function.ptx = R"(.entry k(.param .u64 y, .param .u64 order) {
      .reg .b64 %rd<3>; .reg .f32 %f; .reg .pred %p;
      ld.param.u64 %rd0, [y]; ld.param.u64 %rd1, [order]; setp.eq.s64 %p, %rd1, 0; @%p bra store;
      ld.global.u64 %rd2, [%rd1]; add.s64 %rd0, %rd0, %rd2;
      store: st.global.f32 [%rd0], %f; ret; })";
  };
  favour(128);
  const KernelProfile profile =
      tune(R"({"args": [{"name": "y", "type": "float32", "count": "n"}, {"name": "order", "null": true}]})");
  EXPECT_EQ(served(profile, n), "block 256");
  EXPECT_THAT(reports.back().unverifiable, mentions("'order' is null", "\"range\""));
}

TEST_F(Winners, ACappedGridGrowsBeforeABlockGetsMoreWorkThanItWasCheckedWith) {
  backend.time_us = [](const Launched& run) { return run.threads() < run.n ? 5.0 : 10.0; };
  const KernelProfile entry = tune(R"({"block": [256], "waves": [0, 1]})");
  double most_checked = 0;
  for (const Launched& run : backend.probed)
    most_checked = std::max(most_checked, static_cast<double>(run.n) / run.grid.x);

  EXPECT_EQ(config_at(entry, n).grid.x, 8 * backend.session.gpu.model.sm_count);
  for (std::int64_t size = n; size < INT32_MAX; size += size / 3)
    EXPECT_LE(static_cast<double>(size) / config_at(entry, size).grid.x, most_checked) << size;
}

TEST_F(Winners, ABlockThatIsNoPowerOfTwoStopsShortOfAnOverflowingIndex) {
  favour(96);
  const KernelProfile entry = tune(R"({"block": [96]})");
  EXPECT_EQ(served(entry, 2'000'000'000), "block 96");
  EXPECT_EQ(served(entry, INT32_MAX), "block 256");
}

TEST_F(Winners, ASmallSizeIsAlsoCheckedAtTheSizeOfEachBlock) {
  favour(128);
  wrong_where([](const Launched& run) { return run.block == 128 && run.n == 1023; });
  EXPECT_EQ(served(tune(R"({"sizes": [100]})"), 100), "block 256");
}

TEST_F(Winners, ABaselineThatFaultsAtALargeValueStillChecksLaterWinnersAtSmallerOnes) {
  // The shared memory tells the script the radius. Block 64 is fastest only at the second size.
  backend.time_us = [](const Launched& run) { return run.block == (run.n > n ? 64 : 512) ? 5.0 : 10.0; };
  backend.status = [](const Launched& run) {
    if (run.shared_bytes >= 512) return Status::fault;
    return run.block == 64 && run.shared_bytes > 64 ? Status::wrong : Status::ok;
  };
  const KernelProfile profile = tune(R"({"sizes": [{"n": "1M", "radius": 3}, {"n": "16M", "radius": 3}],
                                         "block": [64, 256, 512], "shared_bytes": "radius"})");
  EXPECT_EQ(trial_of(64).status, Status::wrong);
  EXPECT_THAT(profile.sizes.at(1).winners, testing::IsEmpty());
}

TEST_F(Winners, OnlyBlocksWithinAKernelsTieAreTriedUnlessTheSpecListsOthers) {
  provider.script = [](const KernelConfig&, Compiled& function) {
    function.kernel.blocks.longest_sides[0] = 256;
  };
  tune(R"({"block": null})");
  EXPECT_THAT(reports.back().trials, SizeIs(256 / warp_size));
  tune();
  EXPECT_EQ(trial_of(512).status, Status::ok);
}

TEST_F(Winners, AGuessedBaselineMustAgreeWithAnotherBlock) {
  favour(128);
  wrong_where([](const Launched& run) { return run.block > 256; });
  EXPECT_EQ(served(tune(R"({"baseline": "guess"})"), n), "block 128");

  wrong_where([](const Launched& run) { return run.block != 256 && run.data == TestData::Kind::spike; });
  EXPECT_THAT([&] { tune(R"({"baseline": "guess"})"); },
              testing::ThrowsMessage<BadInput>(mentions("is a guess", "spike", "--set baseline.block_x=")));
  EXPECT_EQ(served(tune(), n), "block 256");
}

TEST_F(Winners, WithNoBoundsCheckOnlyADivisorOfTheBaselineIsPortable) {
  wrong_where([](const Launched& run) { return run.n % run.block != 0; });
  favour(512);
  EXPECT_EQ(served(tune(), 256), "block 256");
  favour(128);
  EXPECT_EQ(served(tune(), 256), "block 128");
}

TEST_F(Winners, WhereNoOtherSizeCanBeProbedNoneIsServed) {
  favour(128);
  EXPECT_FALSE(tune(R"({"where": "n == 2 ** 20"})").sizes[0].winners.at(0).valid_at_other_sizes);
  EXPECT_THAT(reports[0].exact_only, mentions("no other size could be probed"));
}

TEST_F(Winners, ACapIsNeverServedToAKernelWithNoStrideLoop) {
  wrong_where([](const Launched& run) { return run.threads() < run.n; });
  backend.time_us = [](const Launched& run) { return run.block == 256 ? 10 : run.grid.x / 1e4; };
  const KernelProfile swept = tune(R"({"waves": [0, 1, 16]})");
  EXPECT_EQ(served(swept, 1 << 30), "block 512");

  // These caps do not bind at the tuned size. The first grows with the size, and the second cannot.
  const KernelProfile loose = tune(R"({"waves": [16]})");
  EXPECT_GE(std::int64_t{config_at(loose, 1 << 30).grid.x} * config_at(loose, 1 << 30).block.x, 1 << 30);
  favour(64);
  EXPECT_EQ(served(tune(R"({"max_grid": 65535})"), 1 << 23), "block 256");
}

TEST_F(Winners, ACapServesNoLargerSizeThanCouldBeProbed) {
  favour(128);
  backend.session.free_bytes = 32 << 20;
  wrong_where([](const Launched& run) { return run.threads() < run.n; });
  const KernelProfile entry = tune(R"({"max_grid": 65535})");
  EXPECT_EQ(served(entry, n), "block 128");
  EXPECT_EQ(served(entry, 8 * n), "block 256");
}

TEST_F(Winners, OneThatIsWrongAtAnotherTunedSizeServesNowhere) {
  favour(128);
  wrong_where([](const Launched& run) { return run.block == 128 && run.n == 16 * n; });
  for (const char* patch : {R"({"sizes": ["1M", "16M"]})", R"({"sizes": ["16M", "1M"]})"}) {
    KernelProfile entry;
    merge(entry, tune(patch));
    EXPECT_EQ(served(entry, n), "block 256") << patch;
  }
  EXPECT_THAT(warnings, Contains(mentions("is withdrawn", "n=16777216")));
}

TEST_F(Winners, ACooperativeOneServesOtherSizesOnlyWithOneWave) {
  favour(128);
  const KernelProfile uncapped = tune(R"({"cooperative": true, "sizes": [4096], "waves": [0, 1]})");
  EXPECT_EQ(served(uncapped, 4096), "block 128");
  EXPECT_EQ(served(uncapped, n), "block 256, 1 wave");
  const KernelProfile capped = tune(R"({"cooperative": true, "sizes": [4096], "waves": null})");
  EXPECT_EQ(served(capped, n / 2), "block 128, 1 wave");
  EXPECT_EQ(served(capped, 100 * n), "block 256, 1 wave") << "its grid cannot grow beyond what was checked";
}

TEST_F(Winners, ThePlainFormGetsTheBestWithTheBaselinesParameters) {
  backend.time_us = [](const Launched& run) {
    return (run.block == 128 ? 8.0 : 10.0) / static_cast<double>(run.param("T"));
  };
  const KernelProfile entry = tune(R"({"kernel": "k<T>", "params": {"T": [1, 2]}})");
  EXPECT_EQ(served(entry, n), "block 128, T=2");
  EXPECT_EQ(served(entry, n, Reach::plain), "block 128, T=1");
  EXPECT_FALSE(entry.tuned_build);
}

TEST_F(Winners, ThePlainFormGetsAParameterThatOnlyShapesTheLaunch) {
  backend.time_us = [](const Launched& run) { return 640.0 / static_cast<double>(run.param("B")); };
  const std::string grid =
      R"({"threads": null, "waves": null, "block": [256], "grid": ["B"], "params": {"B": [64, 128]})";
  EXPECT_EQ(served(tune(grid + "}"), n, Reach::plain), "block 256, B=128");

  // The launch site would go on passing the baseline's value.
  const KernelProfile passed =
      tune(grid + R"(, "args": [{"type": "int32", "value": "B"}, {"type": "float32", "count": "n"}]})");
  EXPECT_EQ(served(passed, n, Reach::plain), "block 256, B=64");
  EXPECT_EQ(served(passed, n), "block 256, B=128");
}

TEST_F(Winners, ThePlainFormNeedsNoMoreSharedMemoryThanTheBaselineHas) {
  backend.time_us = [](const Launched& run) {
    return run.block == 512 ? 5.0 : run.block == 128 ? 7.0 : 10.0;
  };
  const KernelProfile opted_in = tune(R"({"shared_bytes": "65536 + block_x * 4"})");
  EXPECT_EQ(served(opted_in, n), "block 512");
  EXPECT_EQ(served(opted_in, n, Reach::plain), "block 128");

  const KernelProfile growing =
      tune(R"({"shared_bytes": "n // 2**14 * block_x", "max_shared_bytes": 100000})");
  EXPECT_EQ(served(growing, n, Reach::plain), "block 512");
  EXPECT_EQ(served(growing, 2 * n), "block 512");
  EXPECT_EQ(served(growing, 2 * n, Reach::plain), "block 256");
}

TEST_F(Winners, AKernelThatNeedsWholeTilesIsProbedAtSizesThatHaveThem) {
  favour(512);
  wrong_where([](const Launched& run) { return run.n % run.block != 0; });
  EXPECT_EQ(served(tune(R"({"where": "n % block_x == 0"})"), 2 * n), "block 512");
  EXPECT_THAT(backend.probed, Contains(Field(&Launched::n, 512)));

  wrong_where([](const Launched& run) { return run.block == 512 && run.n == 1000; });
  EXPECT_EQ(served(tune(R"({"sizes": [1000000], "where": "n % 1000 == 0"})"), 5000), "block 256");
}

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

/// M=2 is a little faster at the first size, and M=3 much faster at the second.
class Macros : public Winners {
 protected:
  static constexpr const char* patch = R"({"macros": {"M": [1, 2, 3]}, "sizes": ["1M", "2M"]})";

  Macros() {
    backend.time_us = [](const Launched& run) {
      const std::vector<double> by_macro = run.n == n ? std::vector{10., 8., 9.} : std::vector{10., 10., 5.};
      return by_macro.at(static_cast<std::size_t>(run.param("M") - 1)) * (run.block == 128 ? 0.9 : 1);
    };
  }
};

TEST_F(Macros, OneBuildIsChosenAcrossSizes) {
  KernelProfile entry = tune(patch);
  EXPECT_EQ(to_string(entry.tuned_build.value().config), "block 256, M=3");
  EXPECT_EQ(served(entry, n), "block 128, M=3");
  entry.tuned_build.reset();
  EXPECT_EQ(served(entry, n), "block 128, M=1");
}

TEST_F(Macros, ABuildsFallbackPassesTheProbes) {
  wrong_where([](const Launched& run) { return run.param("M") == 3 && run.block == 256 && run.n == 1; });
  EXPECT_EQ(to_string(tune(patch).tuned_build.value().config), "block 128, M=3");
  wrong_where([](const Launched& run) { return run.param("M") == 3 && run.n == 1; });
  EXPECT_EQ(to_string(tune(patch).tuned_build.value().config), "block 256, M=2");
}

TEST_F(Macros, AWinnerThatFailsInItsBuildsRaceIsTakenBack) {
  wrong_where([&](const Launched& run) { return reports.size() == 2 && run.in_race && run.block == 128; });
  const KernelProfile entry = tune(patch);
  EXPECT_EQ(served(entry, 2 * n), "block 256, M=3");
}

TEST_F(Winners, AnotherTypeServesNoLargerSizeThanItWasCheckedAt) {
  backend.time_us = [](const Launched& run) { return run.params.at(0).cpp_name == "int" ? 5.0 : 10.0; };
  const KernelProfile profile = tune(R"({"kernel": "k<INDEX>", "params": {"INDEX": ["size_t", "int"]},
      "args": [{"name": "n", "type": "int64", "value": "n"}, {"name": "y", "type": "float32", "count": "4 * n"}]})");
  const Winner& winner = profile.sizes.at(0).winners.at(0);
  ASSERT_EQ(winner.config.params.at(0).cpp_name, "int");
  const std::int64_t largest = std::ranges::max(backend.probed, {}, &Launched::n).n / 4;
  EXPECT_GE(largest, 64 * n);
  EXPECT_EQ(value_of(winner.max_size, "n"), largest);
}

TEST_F(Winners, AnotherTypeThatFailsOnlyFarAboveItsSizeServesTheSizesBelow) {
  backend.time_us = [](const Launched& run) { return run.params.at(0).cpp_name == "int" ? 5.0 : 10.0; };
  wrong_where([](const Launched& run) { return run.params.at(0).cpp_name == "int" && run.n > 16 * n; });
  const KernelProfile profile = tune(R"({"kernel": "k<INDEX>", "params": {"INDEX": ["size_t", "int"]}})");
  const Winner& winner = profile.sizes.at(0).winners.at(0);
  ASSERT_EQ(winner.config.params.at(0).cpp_name, "int");
  EXPECT_THAT(value_of(winner.max_size, "n").value_or(0),
              testing::AllOf(testing::Ge(4 * n), testing::Lt(5 * n)));
}

TEST_F(Winners, ANarrowerIntegerDoesNotWinWhereNoLookupCouldLimitIt) {
  backend.time_us = [](const Launched& run) { return run.params.at(0).cpp_name == "int" ? 5.0 : 10.0; };
  EXPECT_FALSE(tune(R"({"macros": {"INDEX": ["size_t", "int"]}})").tuned_build);
  const KernelProfile profile = tune(R"({"kernel": "k<INDEX>", "params": {"INDEX": ["size_t", "int"]},
      "sizes": [{"n": 1000000, "k": 4}], "axes": ["n"],
      "args": [{"name": "n", "type": "int32", "value": "n"}, {"name": "y", "type": "float32", "count": "k * n"}]})");
  EXPECT_THAT(profile.sizes.at(0).winners, SizeIs(0));
  EXPECT_THAT(reports.back().unverifiable, mentions("'k'", "axes"));
}

}  // namespace
}  // namespace autotune::test
