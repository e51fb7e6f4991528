// Which configs pass the probes, and which sizes they then serve.

#include "engine/winners_fixture.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using testing::Contains;
using testing::Field;
using testing::SizeIs;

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

TEST_F(Winners, OneMustPassWhereItBreaksAConditionThatNoLookupSees) {
  favour(128);
  // The first buffer's count tells the script the columns.
  const auto tune_where = [&](const std::string& condition) {
    return tune(R"({"sizes": [{"n": 4096, "columns": 2048}], "axes": ["n"], "where": "block_x != 128 or )" +
                condition +
                R"(", "args": [{"name": "x", "type": "float32", "count": "columns"},
                               {"name": "y", "type": "float32", "count": "n"}]})");
  };
  EXPECT_EQ(served(tune_where("columns <= 8192"), 4096), "block 128");
  wrong_where([](const Launched& run) { return run.block == 128 && run.n > 8192; });
  EXPECT_EQ(served(tune_where("columns <= 8192"), 4096), "block 256");
  EXPECT_THAT(trial_of(128).reason, mentions("columns=16384", "columns <= 8192", "\"axes\""));
  wrong_where([](const Launched& run) { return run.block == 128 && run.n < 64; });
  EXPECT_EQ(served(tune_where("columns >= 64"), 4096), "block 256");
  wrong_where(
      [](const Launched& run) { return run.block == 128 && run.n == 2049 && run.threads() == 15 * 128; });
  EXPECT_EQ(served(tune_where("n * columns % 4 == 0"), 4096), "block 256");
  EXPECT_THAT(trial_of(128).reason, mentions("n=1793,columns=2049"));
}

/// Tunes k(float* y, void* extra) with a null `extra`.
class NullPointer : public Winners {
 protected:
  /// The kernel runs `ptx` if `extra`, which is in %rd1, is not null. It then stores %f at %rd0.
  KernelProfile tune_with(const std::string& ptx) {
    provider.script = [ptx](const KernelConfig&, Compiled& function) {
      function.kernel.entry = "k";
      function.ptx = R"(.entry k(.param .u64 y, .param .u64 extra) {
        .reg .b64 %rd<3>; .reg .f32 %f; .reg .pred %p;
        ld.param.u64 %rd0, [y]; ld.param.u64 %rd1, [extra]; setp.eq.s64 %p, %rd1, 0; @%p bra store; )" +
                     ptx + " store: st.global.f32 [%rd0], %f; ret; }";
    };
    favour(128);
    return tune(
        R"({"args": [{"name": "y", "type": "float32", "count": "n"}, {"name": "extra", "null": true}]})");
  }
};

TEST_F(NullPointer, ToIndicesKeepsTheBaseline) {
  EXPECT_EQ(served(tune_with("ld.global.u64 %rd2, [%rd1]; add.s64 %rd0, %rd0, %rd2;"), n), "block 256");
  EXPECT_THAT(reports.back().unverifiable, mentions("'extra' is null", "\"range\""));
}

TEST_F(NullPointer, ThatNoProbeCanFillKeepsTheBaseline) {
  constexpr const char* loads_float = "ld.global.f32 %f, [%rd1];";
  EXPECT_EQ(served(tune_with(loads_float), n), "block 128");
  backend.session.free_bytes = 100 << 20;
  EXPECT_EQ(served(tune_with(loads_float), n), "block 256");
  EXPECT_THAT(reports.back().unverifiable, mentions("null or an alias", "does not fit"));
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

TEST_F(Winners, AKernelThatNeedsWholeTilesIsProbedAtSizesThatHaveThem) {
  favour(512);
  wrong_where([](const Launched& run) { return run.n % run.block != 0; });
  EXPECT_EQ(served(tune(R"({"where": "n % block_x == 0"})"), 2 * n), "block 512");
  EXPECT_THAT(backend.probed, Contains(Field(&Launched::n, 512)));

  wrong_where([](const Launched& run) { return run.block == 512 && run.n == 1000; });
  EXPECT_EQ(served(tune(R"({"sizes": [1000000], "where": "n % 1000 == 0"})"), 5000), "block 256");
}

}  // namespace
}  // namespace autotune::test
