#include <algorithm>
#include <future>

#include "cli/cli.hpp"
#include "cluster/shard_results.hpp"
#include "profile/profile_folder.hpp"
#include "profile/profile_json.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

/// One size, at which `block` was raced against 256.
struct Raced {
  std::int64_t n = 0;
  unsigned block = 0;
  double time_us = 0;
  double baseline_us = 0;
};

KernelResults findings_of(const std::vector<Raced>& races, const std::string& compiler = "nvcc 1") {
  KernelResults findings{{{compiler, "sm_90"}, {.axes = {"n"}, .extent = {"n"}}, {{{256}}, 8}}, {}};
  for (const auto& [n, block, time_us, baseline_us] : races) {
    const Values size{{"n", n}};
    findings.profile.sizes.push_back(
        {size, "1", "graph", "warm", 0, {baseline_us}, {{{{block}}, 8, 0, {time_us}, true}}});
    findings.reports.push_back({.size = size,
                                .trials = {{.launch = {{{256}}}, .timing = Timing{baseline_us}},
                                           {.launch = {{{block}}}, .timing = Timing{time_us}}},
                                .best = 1,
                                .finalists = {1, 0}});
  }
  return findings;
}

class Merge : public Cli {
 protected:
  void write_space(int slowest = 30) const {
    Json cache;
    for (int x = 1; x <= 20; ++x) cache[std::to_string(x)] = {{"x", x}, {"time", slowest - std::min(x, 17)}};
    write("space.json", Json{{"tune_params_keys", {"x"}}, {"cache", cache}}.dump());
  }

  void replay_shards(int count) const {
    write_space();
    for (int i = 1; i <= count; ++i)
      ASSERT_EQ(run(fmt::format("replay space.json --shard {0}/{1} -o shards/{0}.json", i, count)).status, 0);
  }

  /// A folder as `tune` leaves it.
  void write_profile(const std::string& name, const KernelResults& findings,
                     const std::string& kernel = "k") const {
    save_kernel_profile(folder() / name, gpu, kernel, findings.profile, warn_on_stderr);
    for (const SizeReport& report : findings.reports)
      save_trials(folder() / name, stored_trials(kernel, gpu, findings.profile, report));
  }

  void write_tuned(const std::string& name, const Part& part, const Json& results,
                   const std::vector<std::string>& kernels = {"k"}) const {
    write_shard(
        {part, {{"command", "tune"}, {"gpu", json_of(gpu)}, {"kernels", kernels}}, results, folder() / name});
  }

  [[nodiscard]] Json result_of(const std::vector<Raced>& races) const {
    return {{"k", shard_result("k", gpu, findings_of(races))}};
  }

  /// Every file but the lock, by its name in the folder.
  [[nodiscard]] std::map<std::string, std::string> contents(const std::string& name) const {
    std::map<std::string, std::string> files;
    for (const auto& file : fs::recursive_directory_iterator(folder() / name)) {
      if (file.path().extension() == ".json") files[file.path().filename()] = read_file(file);
    }
    return files;
  }

  [[nodiscard]] std::vector<unsigned> blocks(const std::string& name) const {
    std::vector<unsigned> blocks;
    for (const StoredProfile& stored : ProfileFolder(folder() / name, warn_on_stderr).entries("k")) {
      for (const SizeResult& result : stored.profile.sizes)
        blocks.push_back(result.winners.at(0).config.block.x);
    }
    return blocks;
  }

  GpuModel gpu{"A", 90, 132};
};

TEST_F(Merge, ShardsOfAReplayGiveTheWholeRunsWinnerInAnyOrder) {
  replay_shards(3);
  const Json merged = json("merge shards");
  EXPECT_EQ(merged.at("best"), json("replay space.json").at("best")) << "four configs tie";
  EXPECT_THAT(merged.at("trials"), SizeIs(20));
  EXPECT_EQ(json("merge shards/3.json shards/1.json shards shards/2.json -o all.json"), merged);
  EXPECT_EQ(Json::parse(read_file(folder() / "all.json")), merged);
  EXPECT_THAT(run("merge shards").out, mentions("tried 20 of 20", "x=17"));
}

TEST_F(Merge, TakesMoreShardsThanConfigsUnderTheirOwnNames) {
  write_space();
  for (int i = 1; i <= 22; ++i) ASSERT_EQ(run(fmt::format("replay space.json --shard {}/22", i)).status, 0);
  EXPECT_THAT(json("merge .").at("trials"), SizeIs(20));
}

TEST_F(Merge, NamesMissingShardsAndThoseOfAnotherJob) {
  replay_shards(3);
  expect_error("merge shards/1.json shards/3.json shards/3.json -o all.json", {"shard 2/3 is missing"}, 1);
  expect_error("merge shards/2.json", {"1/3, 3/3"}, 1);
  EXPECT_FALSE(fs::exists(folder() / "all.json"));
  for (const auto& [flags, difference] : {std::pair("1/3 --seed 5", "seed"), {"1/4", "shards and"}}) {
    (void)run(fmt::format("replay space.json -o other.json --shard {}", flags));
    expect_error("merge shards other.json", {"different jobs", "other.json", difference});
  }
  write_space(31);
  (void)run("replay space.json -o other.json --shard 1/3");
  expect_error("merge shards other.json", {"different jobs", "space"});
}

TEST_F(Merge, BadShardsAndFlagsAreRefusedAndNothingIsOverwritten) {
  replay_shards(1);
  for (const char* shard : {"0/4", "5/4", "1", "1/0", "a/b", "1/2/3", "1.5/4", "1/99999999999999999999"})
    expect_error(fmt::format("replay space.json --shard {}", shard), {"is not a shard", "2/4"});
  expect_error("replay space.json --shard 1/2 -o space.json", {"is not a shard"});
  expect_error("replay space.json --shard 1/2 -o shards", {"not a file"});
  expect_error("merge shards -o shards/1.json", {"one of the shards"});
  expect_error("merge space.json", {"neither a shard nor a profile"});
  expect_error("merge gone.json", {"gone.json"});
  write("empty/log", "");
  expect_error("merge empty", {"no shards or profiles"});

  write("cut.json", read_file(folder() / "shards/1.json").substr(0, 200));
  expect_error("merge cut.json", {"cut.json"});
  EXPECT_EQ(run("replay space.json --shard 1/1 -o cut.json").status, 0);
  write("new.json", R"({"format_version": 3, "shard": "1/1", "job": {}})");
  expect_error("merge new.json", {"format_version 3"});
  expect_error("replay space.json --shard 1/1 -o new.json", {"format_version 3"});

  expect_error("--kernel add --shard 1/2", {"no usable GPU"}, 3);
  expect_error("--kernel add --device all --require-gpu", {"no usable GPU"}, 3);
  expect_error("--kernel add --shard 1/2 --device all", {"one GPU"});
  expect_error("--kernel add --shard 1/2 --gpu h100", {"real GPU"});
  expect_error("--kernel add --shard 1/2 --if-needed", {"--if-needed"});
}

TEST_F(Merge, ProfilesGiveTheSameBytesInAnyOrderAndTwice) {
  write_profile("a", findings_of({{1000, 64, 5, 6}, {2000, 64, 10, 20}}));
  write_profile("b", findings_of({{1000, 128, 8, 16}, {3000, 128, 1, 2}}));
  write_profile("c", findings_of({{2000, 512, 10, 20}}));
  write_profile("c", findings_of({{1, 32, 1, 2}}), "other");
  gpu.name = "B";
  write_profile("c", findings_of({{1000, 1024, 1, 2}}));

  ASSERT_EQ(run("merge a b c --profiles all").status, 0);
  EXPECT_THAT(blocks("all"), ElementsAre(128, 512, 128, 1024));
  EXPECT_THAT(load_trials(folder() / "all", warn_on_stderr).measured, SizeIs(5));
  const auto expected = contents("all");
  EXPECT_THAT(json("merge c all b a b --profiles all").at("entries"), SizeIs(3));
  EXPECT_EQ(contents("all"), expected);
  for (const char* name : {"c", "a", "b", "a"}) (void)run(fmt::format("merge {} --profiles singly", name));
  EXPECT_EQ(contents("singly"), expected);
}

TEST_F(Merge, AFileThatIsNamedIsJoinedAndNeverLost) {
  write_profile("a", findings_of({{1000, 64, 5, 6}}));
  write_profile("b", findings_of({{2000, 128, 5, 6}}));
  write_profile("newer", findings_of({{3000, 32, 5, 6}}, "nvcc 2"));
  for (const char* name : {"a", "b"}) EXPECT_EQ(run(fmt::format("merge {} -o out/p.json", name)).status, 0);
  write("notes.json", "[1]");
  expect_error("merge a -o notes.json", {"notes.json", "new file"});
  gpu.name = "B";
  write_profile("c", findings_of({{1000, 64, 5, 6}}));
  expect_error("merge c -o out/p.json", {"another GPU"});
  expect_error("merge a c -o out/p.json", {"--profiles"});
  EXPECT_THAT(blocks("out"), ElementsAre(64, 128));

  EXPECT_EQ(run("merge a newer -o out/p.json").status, 0);
  EXPECT_THAT(blocks("out"), ElementsAre(32, 64, 128));
  EXPECT_EQ(run("merge a --profiles newer").status, 0);
  EXPECT_THAT(blocks("newer"), ElementsAre(32, 64));
  EXPECT_THAT(load_trials(folder() / "newer", warn_on_stderr).measured, SizeIs(2));
}

TEST_F(Merge, TheNewerResultWinsHoweverSlowAndWhicheverIsThere) {
  KernelResults old = findings_of({{1000, 64, 1, 100}});
  old.profile.tuned_build = Fallback{{.block = {256}, .max_registers = 32}, 8};
  write_profile("old", old);
  write_profile("new", findings_of({{1000, 128, 5, 6}}));
  const auto expected = contents("new");
  for (const char* line : {"merge old --profiles new", "merge new --profiles old"})
    EXPECT_THAT(run(line).err, testing::Not(mentions("warning")));
  EXPECT_EQ(contents("new"), expected);
  EXPECT_EQ(contents("old"), expected);
}

TEST_F(Merge, AResultWithNoDateLosesToAnyOtherThatIsThere) {
  const auto write_undated = [&](const char* name, const Raced& race) {
    const Json kernels{{"k", json_of(findings_of({race}).profile)}};
    write(name, Json{{"format_version", 1}, {"gpu", json_of(gpu)}, {"kernels", kernels}}.dump());
  };
  write_undated("slow/p.json", {1000, 64, 5, 6});
  write_undated("fast/p.json", {1000, 32, 8, 16});
  ASSERT_EQ(run("merge slow fast --profiles both").status, 0);
  EXPECT_THAT(blocks("both"), ElementsAre(32)) << "by speed-up, not time";
  EXPECT_THAT(run("merge fast --profiles slow").err, mentions("k has two results at n=1000", "date"));
  EXPECT_THAT(blocks("slow"), ElementsAre(64));
  write_profile("dated", findings_of({{1000, 128, 9, 10}}));
  ASSERT_EQ(run("merge dated --profiles fast").status, 0);
  EXPECT_THAT(blocks("fast"), ElementsAre(128));
}

TEST_F(Merge, ParallelMergesIntoOneFileKeepEveryResult) {
  constexpr int writers = 8;
  for (int i = 0; i < writers; ++i)
    write_profile(fmt::format("in{}", i), findings_of({{1000 + i, 64, 5, 6}}));
  std::vector<std::future<Ran>> merges;
  merges.reserve(writers);
  for (int i = 0; i < writers; ++i) {
    // A tuner that saves to the folder takes turns with them too.
    const char* to = i % 4 == 0 ? "--profiles all" : "-o all/a-sm90-132.json";
    merges.push_back(
        std::async(std::launch::async, [this, i, to] { return run(fmt::format("merge in{} {}", i, to)); }));
  }
  for (std::future<Ran>& merge : merges) EXPECT_EQ(merge.get().status, 0);
  EXPECT_THAT(blocks("all"), SizeIs(writers));
}

TEST_F(Merge, ShardsReplaceTheirSizesAsTuningDoes) {
  write_profile("x", findings_of({{1000, 32, 1, 100}, {2000, 32, 1, 2}}));
  fs::copy(folder() / "x", folder() / "y", fs::copy_options::recursive);
  write_tuned("1.json", {0, 2}, result_of({{1000, 64, 5, 6}}));
  write_tuned("2.json", {1, 2}, result_of({{1000, 128, 8, 16}}));
  write_tuned("2again.json", {1, 2}, result_of({{1000, 512, 8, 16}}));
  ASSERT_EQ(run("merge 1.json 2.json 2again.json --profiles x").status, 0);
  EXPECT_THAT(blocks("x"), ElementsAre(128, 32));
  EXPECT_THAT(load_trials(folder() / "x", warn_on_stderr).measured.at(0).report.trials, SizeIs(4));
  for (int i = 0; i < 2; ++i) (void)run("merge 2again.json 2.json 1.json 1.json --profiles y");
  EXPECT_EQ(contents("x"), contents("y"));

  write_profile("x", findings_of({{1000, 1024, 9, 10}}));
  const auto retuned = contents("x");
  ASSERT_EQ(run("merge 1.json 2.json --profiles x").status, 0);
  EXPECT_EQ(contents("x"), retuned) << "shards that are older than a tuning do not undo it";
}

TEST_F(Merge, AKernelThatFailedInAShardIsLeftOut) {
  write_tuned("1.json", {0, 2}, result_of({{1000, 64, 5, 6}}), {"k", "bad"});
  write_tuned("2.json", {1, 2}, {{"bad", shard_failure("the baseline faults")}}, {"k", "bad"});
  const Ran ran = run("merge 1.json 2.json");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, mentions("bad is left out", "2/2", "the baseline faults"));
  EXPECT_THAT(blocks("profiles"), ElementsAre(64));
}

TEST_F(Merge, DamagedShardsOfTuningAreRefused) {
  write_tuned("1.json", {0, 2}, result_of({{1000, 64, 5, 6}}));
  Json no_trials = result_of({{1000, 64, 5, 6}});
  no_trials["k"]["trials"].clear();
  for (const Json& results : {result_of({{2000, 64, 5, 6}}), no_trials, Json::object(), Json(3)}) {
    write_tuned("2.json", {1, 2}, results);
    expect_error("merge 1.json 2.json", {"2.json"});
  }
  EXPECT_FALSE(fs::exists(profiles()));
}

}  // namespace
}  // namespace autotune::test
