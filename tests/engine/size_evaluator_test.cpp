#include <algorithm>
#include <set>

#include "engine/engine_fixture.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::SizeIs;

using Sweeping = EngineFixture;

TEST_F(Sweeping, LabelsEachKindOfFailureAndFindsTheBestOfTheRest) {
  provider.script = [](const KernelConfig& config, Compiled& compiled) {
    if (config.params[0].value == 2) compiled.error = "k.cu(3): error: static assertion failed";
  };
  backend.status = [](const Launched& run) {
    const std::map<unsigned, Status> failures{
        {32, Status::wrong}, {64, Status::fault}, {96, Status::timeout}};
    return failures.contains(run.block) ? failures.at(run.block) : Status::ok;
  };
  backend.time_us = [](const Launched& run) { return run.block; };
  const KernelProfile entry =
      tune(R"({"kernel": "k<T>", "params": {"T": [1, 2]}, "block": [32, 64, 96, 128, 256, 2048]})");

  std::multiset<Status> statuses;
  for (const Trial& trial : reports[0].trials) {
    statuses.insert(trial.status);
    EXPECT_EQ(trial.timing.has_value(), trial.status == Status::ok);
    EXPECT_EQ(trial.reason.empty(), trial.status == Status::ok);
  }
  for (const Status status : {Status::wrong, Status::fault, Status::timeout, Status::unlaunchable})
    EXPECT_EQ(statuses.count(status), 1) << to_string(status);
  EXPECT_EQ(statuses.count(Status::compile_error), 6);
  EXPECT_EQ(to_string(entry.sizes[0].winners.at(0).config), "block 128, T=1");
  EXPECT_THAT(backend.screened, SizeIs(5));
}

TEST_F(Sweeping, TheBaselineStaysWhereNothingIsClearlyFaster) {
  backend.time_us = [](const Launched& run) { return run.block == 128 ? 9.95 : 10; };
  EXPECT_THAT(tune().sizes.at(0).winners, IsEmpty());
  EXPECT_EQ(reports[0].best, reports[0].baseline);
}

TEST_F(Sweeping, CompilesEachFunctionOnceAndNoneThatWhereRulesOut) {
  tune(R"({"kernel": "k<T>", "params": {"T": [1, 2, 3, 4]}, "where": "T != 3", "sizes": ["1M", "2M"]})");
  EXPECT_THAT(provider.compiled,
              testing::UnorderedElementsAre(Values{{"T", 1}}, Values{{"T", 2}}, Values{{"T", 4}}));
  EXPECT_THAT(reports[1].trials, SizeIs(12));
}

TEST_F(Sweeping, SizesCapsByOccupancyAndTriesNoneThatDoesNotBind) {
  tune(R"({"block": [256], "waves": [0, 1, 2, 4, 16]})");
  std::set<unsigned> grids;
  for (const Launched& run : backend.screened) grids.insert(run.grid.x);
  EXPECT_THAT(grids, ElementsAre(8 * 132, 2 * 8 * 132, n / 256));
  EXPECT_THAT(backend.screened, SizeIs(3));
}

TEST_F(Sweeping, AKernelThatNeverReadsTheGridSizeGetsNoCaps) {
  provider.script = [](const KernelConfig&, Compiled& compiled) {
    compiled.kernel.blocks.reads_grid_size = false;
  };
  tune(R"({"waves": null})");
  for (const Launched& run : backend.screened) EXPECT_EQ(run.threads(), n);
}

TEST_F(Sweeping, AFailingBaselineIsARefusalThatNamesItAndSavesNothing) {
  for (const auto& [failure, words] : {std::pair(Status::timeout, "--timeout"),
                                       {Status::fault, "\"range\""},
                                       {Status::wrong, "not a usable reference"}}) {
    backend.status = [status = failure](const Launched&) { return status; };
    EXPECT_THAT([&] { tune(); }, fails_with<Refusal>("the baseline of k (block 256)", "n=1048576", words));
  }
  backend.status = [](const Launched& run) {
    return run.in_race && run.block == 256 ? Status::wrong : Status::ok;
  };
  EXPECT_THAT([&] { tune(); }, fails_with<Refusal>("the baseline of k"));
  EXPECT_THAT(saved, IsEmpty());
}

TEST_F(Sweeping, RefusesEverySizeThatCannotRunBeforeRunningAny) {
  backend.session.free_bytes = 1 << 30;
  EXPECT_THAT([&] { tune(R"({"sizes": ["1M", "1G"]})"); }, fails_with<BadInput>("needs 12", "GiB is free"));
  EXPECT_THAT([&] { tune(R"({"sizes": ["1M", 2147483649]})"); },
              fails_with<BadInput>("argument 'n'", "int32"));
  EXPECT_THAT([&] { tune(R"({"sizes": ["1M", 0]})"); }, fails_with<BadInput>("no work"));
  EXPECT_EQ(backend.workloads, 0);
}

TEST_F(Sweeping, AKernelThatIgnoresBlockIdxIsToldSoWheneverThreadsCouldMakeSeveralBlocks) {
  provider.script = [](const KernelConfig&, Compiled& compiled) { compiled.kernel.blocks.block_rank = 0; };
  for (const char* patch :
       {"{}", R"({"sizes": [256]})", R"({"sizes": [32], "block": [256]})", R"({"threads": [256]})"})
    EXPECT_THAT([&] { tune(patch); }, fails_with<BadInput>("ignores blockIdx", "\"grid\": [1]")) << patch;
  for (const char* patch : {R"({"threads": null, "grid": [1], "waves": null})", R"({"threads": ["block_x"]})",
                            R"({"max_grid": 1})"})
    tune(patch);
  tune(R"({"max_grid": 1, "sizes": [3000], "where": "n / 1000 > 0"})");
  for (const Launched& run : backend.screened) EXPECT_EQ(run.grid.volume(), 1);
  tune(R"({"threads": null, "grid": ["2 * sm_count"], "waves": null})");
  EXPECT_EQ(best().launch.grid.x, 264);
}

TEST_F(Sweeping, NeverLaunchesBeyondLaunchBoundsOrTheRegisters) {
  provider.script = [](const KernelConfig& config, Compiled& compiled) {
    if (config.params.empty()) {
      compiled.kernel.resources.max_threads = 128;
    } else {
      compiled.kernel.resources.registers = 100;
    }
  };
  EXPECT_EQ(tune().baseline.config.block.x, 128);
  EXPECT_THAT(trial_of(256).reason, mentions("__launch_bounds__", "128"));
  tune(R"({"kernel": "k<T>", "params": {"T": 1}, "block": [128, 1024]})");
  EXPECT_THAT(trial_of(1024).reason, mentions("100 registers"));
  EXPECT_THAT(backend.screened, Each(Field(&Launched::block, testing::Le(256))));
}

TEST_F(Sweeping, ACooperativeGridIsResident) {
  provider.script = [](const KernelConfig&, Compiled& compiled) { compiled.kernel.syncs_grid = true; };
  EXPECT_TRUE(tune(R"({"waves": [0, 1, 2]})").rule.cooperative);
  EXPECT_THAT(backend.screened, SizeIs(4));
  for (const Launched& run : backend.screened) EXPECT_EQ(run.threads(), 132 * 2048);
}

TEST_F(Sweeping, AGridIsAMultipleOfTheCluster) {
  provider.script = [](const KernelConfig&, Compiled& compiled) { compiled.kernel.resources.cluster = {7}; };
  EXPECT_EQ(tune(R"({"waves": [0, 1], "sizes": [1000001]})").rule.cluster.x, 7);
  for (const Launched& run : backend.screened) EXPECT_EQ(run.grid.x % 7, 0);
}

TEST_F(Sweeping, MoreThan48KiBOfSharedMemoryMustBeAskedFor) {
  favour(512);
  tune(R"({"shared_bytes": "block_x * 128"})");
  EXPECT_THAT(trial_of(512).reason, mentions("65536", "max_shared_bytes"));
  const KernelProfile allowed = tune(R"({"shared_bytes": "block_x * 128", "max_shared_bytes": "64K"})");
  EXPECT_EQ(allowed.sizes[0].winners.at(0).max_shared_bytes, 65536);
  tune(R"({"shared_bytes": "block_x * 256"})");
  EXPECT_EQ(best().launch.shared_bytes, 131072);
}

TEST_F(Sweeping, DataThatDriftsIsRestoredBeforeEachTimedLaunch) {
  backend.drift = {Status::wrong, "slower on its own output", {}};
  backend.time_us = [](const Launched& run) {
    EXPECT_TRUE(run.method.restore_each_launch || run.block == 256);
    return 10;
  };
  tune();
  EXPECT_TRUE(backend.screened.front().method.restore_each_launch);
  EXPECT_EQ(reports[0].drift, "slower on its own output");
}

TEST_F(Sweeping, ABudgetCountsTheBaselineAndTriesStoredWinnersEarly) {
  favour(96);
  hints = {{{96}}, {{100}}, {{128}, 0, -1, 0, {{"GONE", 1}}}};
  tune(R"({"block": null, "budget": 3})");
  EXPECT_THAT(backend.screened, ElementsAre(Field(&Launched::block, 256), Field(&Launched::block, 1024),
                                            Field(&Launched::block, 96)));
  EXPECT_EQ(best().launch.config.block.x, 96);
  tune(R"({"budget": 1})");
  EXPECT_THAT(reports[1].trials, SizeIs(1));
}

TEST_F(Sweeping, ResumesFromTheJournalAndTimesOnlyWhatIsNew) {
  const auto journal = [&] { return Journal(folder() / "journals", "conditions", false); };
  backend.status = [](const Launched& run) {
    if (run.block == 512) throw Error("killed");
    return run.block == 64 ? Status::fault : Status::ok;
  };
  EXPECT_THROW(tune("{}", journal()), Error);
  backend.status = [](const Launched&) { return Status::ok; };
  backend.screened.clear();
  tune(R"({"block": [64, 128, 256, 512, 768]})", journal());
  EXPECT_THAT(backend.screened, ElementsAre(Field(&Launched::block, 512), Field(&Launched::block, 768)));
  EXPECT_EQ(reports[0].resumed, 3);
  EXPECT_EQ(trial_of(64).status, Status::fault);
}

TEST_F(Sweeping, AConfigThatFailedInARaceGetsNoSecondChanceAndTheBaselineDoes) {
  const auto journal = [&] { return Journal(folder() / "journals", "conditions", false); };
  favour(128);
  backend.status = [](const Launched& run) { return run.in_race ? Status::wrong : Status::ok; };
  EXPECT_THROW(tune("{}", journal()), Refusal);
  backend.status = [](const Launched&) { return Status::ok; };
  EXPECT_THAT(tune("{}", journal()).sizes.at(0).winners, IsEmpty());
  EXPECT_EQ(trial_of(128).status, Status::wrong);
}

}  // namespace
}  // namespace autotune::test
