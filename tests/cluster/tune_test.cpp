// `tune` from its flags to its files, on the scripted GPUs of helper/main.cpp.
#include <algorithm>
#include <thread>

#include "cli/cli.hpp"
#include "helpers/paths.hpp"
#include "profile/profile_folder.hpp"
#include "profile/trials_file.hpp"

namespace autotune::test {
namespace {

using testing::SizeIs;

class Tune : public Cli {
 protected:
  Tune() {
    write_kernel(kernel(), R"({"name": "k", "sizes": [1000000, 4000000], "waves": [0],
                               "block": [32, 64, 96, 128, 160, 192, 256, 512]})");
    set_environment("SCRIPTED_GPUS", "h100,h100,h100,a100");
  }

  Ran tune(const std::string& flags, int status = 0) const {  // NOLINT(modernize-use-nodiscard)
    std::vector<std::string> command = split_command("--spec k.json " + flags);
    command.insert(command.begin(), test_folder() / "cluster_helper");
    Ran ran = run_command(command, {folder()});
    EXPECT_EQ(ran.status, status) << flags << '\n' << ran;
    return ran;
  }

  /// Each of `models` has block 128 at both sizes, timed on the baseline's card, and every trial.
  void expect_stored(std::size_t models) const {
    const std::vector<StoredProfile> entries = ProfileFolder(profiles(), warn_on_stderr).entries("k");
    EXPECT_THAT(entries, SizeIs(models));
    for (const StoredProfile& stored : entries) {
      EXPECT_THAT(stored.profile.sizes, SizeIs(2));
      for (const SizeResult& result : stored.profile.sizes) {
        EXPECT_EQ(result.winners.at(0).config.block.x, 128);
        EXPECT_EQ(result.baseline.time_us, 2 * result.winners.at(0).timing.time_us);
      }
    }
    EXPECT_THAT(trials(), SizeIs(2 * models));
    for (const StoredTrials& stored : trials()) {
      EXPECT_THAT(stored.report.trials, SizeIs(8));
      EXPECT_EQ(std::ranges::count(stored.report.trials, Status::wrong, &Trial::status), 1);
    }
  }

  [[nodiscard]] std::vector<StoredTrials> trials() const {
    return load_trials(profiles(), warn_on_stderr).measured;
  }

  void expect_stored_counters() const {
    for (const StoredTrials& stored : trials()) {
      EXPECT_EQ(stored.report.best_counters.value().achieved_occupancy, 0.125);
      EXPECT_EQ(stored.report.baseline_counters.value().achieved_occupancy, 0.25);
    }
  }
};

TEST_F(Tune, OneCardStoresItsTrialsAndPrintsThemAsCsv) {
  const std::string csv = tune("--csv").out;
  EXPECT_EQ(std::ranges::count(csv, '\n'), 17) << csv;
  expect_stored(1);
  EXPECT_THAT(run("--spec k.json --csv").out, mentions(csv.substr(0, 10), "untimed"));
}

TEST_F(Tune, CountersAreShownAndStored) {
  EXPECT_THAT(tune("--counters").out, mentions("achieved occupancy"));
  expect_stored_counters();
  for (const Json results = Json::parse(tune("--counters --json").out).at("results");
       const Json& result : results)
    EXPECT_EQ(result.at("best").at("counters").at("achieved_occupancy"), 0.125);
}

TEST_F(Tune, AllDevicesGiveEachModelItsProfile) {
  const Json results = Json::parse(tune("--device all --counters --json").out).at("results");
  ASSERT_THAT(results, SizeIs(4));
  EXPECT_NE(results[0].at("gpu"), results[3].at("gpu"));
  EXPECT_NE(results[0].at("profile"), results[3].at("profile"));
  expect_stored(2);
  expect_stored_counters();
  EXPECT_EQ(tune("--device all --if-needed").out, "");
}

TEST_F(Tune, ABusyCardCostsItsModelOnlyIfItIsTheLast) {
  set_environment("BUSY_GPU", "3");
  const Ran ran = tune("--device all --json", 3);
  EXPECT_THAT(ran.err, mentions("device 3 cannot be used"));
  EXPECT_THAT(Json::parse(ran.out).at("results"), SizeIs(2));
  expect_stored(1);
  set_environment("BUSY_GPU", "0");
  EXPECT_THAT(tune("--device all").err, mentions("device 0 is left out"));
  expect_stored(2);
}

TEST_F(Tune, ShardsFromCardsOfDifferentSpeedsMerge) {
  for (int i = 1; i <= 3; ++i) tune(fmt::format("--shard {}/3 --device {} --counters", i, 3 - i));
  EXPECT_FALSE(fs::exists(profiles()));
  for (const auto& [flags, difference] : {std::pair("--device 3", "gpu"),
                                          {"--size 1000", "sizes"},
                                          {"--set block=[128,256]", "spaces"},
                                          {"--flag=--use_fast_math", "builds"}}) {
    tune(fmt::format("--shard 1/3 -o other/1.json {}", flags));
    expect_error("merge . other", {"different jobs", difference});
  }
  EXPECT_THAT(run("merge .").out, mentions("128"));
  expect_stored(1);
  expect_stored_counters();
  EXPECT_EQ(run("check --spec k.json").status, 0);
}

TEST_F(Tune, AShardWhoseBaselineFailsTellsTheMerge) {
  tune("--shard 1/1 -o shard.json --set baseline.block_x=96", 1);
  EXPECT_THAT(run("merge shard.json").err, mentions("k is left out", "the baseline of k"));
}

TEST_F(Tune, TunersTakeTurnsOnAGpuThatAllowsOneContext) {
  set_environment("EXCLUSIVE_GPU", folder() / "context");
  const std::jthread other([&] { tune("--profiles other"); });
  tune("");
  expect_stored(1);
}

TEST_F(Tune, AGpuThatIsThereButCannotBeOpenedIsAnError) {
  set_environment("BUSY_GPU", "0");
  EXPECT_THAT(tune("", 3).err, mentions("busy"));
}

}  // namespace
}  // namespace autotune::test
