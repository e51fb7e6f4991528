#include <cuda.h>

#include <algorithm>
#include <sstream>

#include "capture/run/run_file.hpp"
#include "compile/toolkit.hpp"
#include "helpers/gpu.hpp"
#include "helpers/matchers.hpp"
#include "helpers/paths.hpp"
#include "helpers/program.hpp"
#include "helpers/python.hpp"
#include "helpers/scratch.hpp"

namespace autotune::test {
namespace {

using Verdict = Retuning::Verdict;
using Words = std::vector<std::string>;

class RealRun : public Scratch {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }

  static Words scenes(Words names) {
    names.insert(names.begin(), (test_folder() / "unmodified").string());
    return names;
  }

  void run(Words flags, const Words& program) {
    flags.insert(flags.begin(), {"run", "--output", (folder() / "run.json").string()});
    flags.emplace_back("--");
    flags.insert(flags.end(), program.begin(), program.end());
    ran = run_autotune(flags);
    seen = read_run(folder() / "run.json");
  }

  /// Runs it, and expects the program to do just what it does alone.
  void run_unchanged(const Words& flags, const Words& program) {
    const Ran alone = run_command(program);
    ASSERT_EQ(alone.status, 0) << alone;
    run(flags, program);
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_EQ(ran.out, alone.out) << ran;
  }

  [[nodiscard]] const ObservedKernel& kernel(const std::string& name) const {
    for (const ObservedKernel& one : seen.kernels) {
      if (one.name.find(name + '(') != std::string::npos) return one;
    }
    throw std::runtime_error(fmt::format("no kernel {} in:\n{}", name, ran.err));
  }

  [[nodiscard]] const Retuning& tuning(const std::string& name, Verdict verdict) const {
    const std::optional<Retuning>& found = kernel(name).tuning;
    if (found && found->verdict == verdict) return *found;
    throw std::runtime_error(fmt::format("{} is not {} in:\n{}", name, to_string(verdict), ran.err));
  }

  [[nodiscard]] Shape winner(const std::string& name) const {
    const Retuning& found = tuning(name, Verdict::faster);
    return shape_of(found.trials.at(found.best.value()).launch);
  }

  [[nodiscard]] std::string findings(const std::string& name) const {
    std::string all;
    for (const Finding& finding : kernel(name).findings)
      all += fmt::format("{}: {}\n", finding.kind, finding.text);
    return all;
  }

  Ran ran;
  Observation seen;
};

TEST_F(RealRun, SeesEveryKindOfLaunchInEveryThreadAndProcess) {
  run_unchanged({}, scenes({"child", "every_way", "graph"}));
  EXPECT_EQ(seen.processes, 2);
  EXPECT_THAT(seen.warnings, testing::IsEmpty());
  EXPECT_EQ(kernel("in_place").launches, 5);
  EXPECT_EQ(kernel("strided").graph_launches, 5);
  const ObservedShape& shape = kernel("in_place").shapes.at(0);
  EXPECT_EQ(shape.shape, (Shape{{(1 << 24) / 128}, {128}}));
  EXPECT_EQ(shape.occupancy.fraction, 1);
  EXPECT_GT(kernel("in_place").registers, 0);
}

TEST_F(RealRun, KernelsOfTwoStreamsStillOverlap) {
  run_unchanged({}, scenes({"handshake"}));
  EXPECT_EQ(ran.out, "they met\n");
  EXPECT_EQ(seen.kernels.size(), 2);
}

TEST_F(RealRun, LaunchesThatAreSampledInFourThreadsCountOnceEach) {
  run({}, scenes({"four_threads"}));
  EXPECT_EQ(kernel("spin").launches, 20000);
  EXPECT_GT(kernel("spin").untimed_launches, 0);
  EXPECT_THAT(seen.warnings, testing::IsEmpty());
}

TEST_F(RealRun, PointsOutMistakes) {
  run_unchanged({}, scenes({"mistakes"}));
  EXPECT_THAT(findings("strided"), mentions("single_block", "partial_warp"));
  EXPECT_THAT(findings("spin"), mentions("last_wave"));
  EXPECT_THAT(findings("hard_coded"), mentions("failed_launch", "2048", "1024"));
  EXPECT_EQ(kernel("hard_coded").failed_launches, 1);
  EXPECT_THAT(findings("in_place"), mentions("host_pointer: argument 2"));
  if (const int own = kernel("spin").gpu.compute_capability; own != 75) {
    EXPECT_THAT(ran.err, mentions("sm_75", fmt::format("CMAKE_CUDA_ARCHITECTURES={}", own)));
  }
}

TEST_F(RealRun, AMillionLaunchesTakeBoundedMemory) {
  run({}, scenes({"million"}));
  double seconds = 0;
  long early_kib = 0;
  long late_kib = 0;
  ASSERT_TRUE(std::istringstream(ran.out) >> seconds >> early_kib >> late_kib) << ran;
  EXPECT_EQ(kernel("spin").launches, 1'000'000);
  EXPECT_LT(late_kib - early_kib, 32 * 1024);
}

TEST_F(RealRun, CuptiThatIsTakenIsNamed) {
  const std::string name = fmt::format("libcupti.so.{}", CUDA_VERSION / 1000);
  set_environment("CUPTI_LIBRARY", name);
  for (const fs::path dir : Toolkit::find().library_dirs) {
    if (fs::exists(dir / name)) set_environment("CUPTI_LIBRARY", (dir / name).string());
  }
  run_unchanged({}, scenes({"take_cupti", "narrow"}));
  EXPECT_THAT(ran.err, mentions("another tool has CUPTI"));
}

TEST_F(RealRun, AnInPlaceKernelGetsAWinnerAndKeepsItsOutput) {
  run_unchanged({"--tune"}, scenes({"narrow"}));
  EXPECT_GT(winner("in_place").block.x, 32);
  EXPECT_GE(winner("in_place").block.x * winner("in_place").grid.x, 1 << 24);
  EXPECT_EQ(kernel("in_place").launches, 3);
  EXPECT_EQ(kernel("in_place").shapes.size(), 1);
  EXPECT_THAT(ran.err, mentions("in place of <<<524288, 32>>>", "write <<<(grid"));
  EXPECT_THAT(run_autotune({"show"}).out, mentions("use <<<"));
}

TEST_F(RealRun, TheGridFollowsHowTheKernelDividesItsWork) {
  run_unchanged({"--tune", "--kernel", "*"}, scenes({"one_block", "rows", "image"}));
  EXPECT_GT(winner("strided").grid.x, 1);
  EXPECT_EQ(winner("by_row").grid.x, 64);
  EXPECT_GT(winner("image").block.x, 1);
  EXPECT_EQ(winner("image").block.x * winner("image").grid.x, 4096);
  EXPECT_EQ(winner("image").block.y * winner("image").grid.y, 4096);
}

TEST_F(RealRun, ThreadsThatHadNoWorkThisTimeAreKept) {
  run_unchanged({"--tune"}, scenes({"sparse"}));
  EXPECT_GE(winner("in_place").block.x * winner("in_place").grid.x, 1 << 24);
}

TEST_F(RealRun, AHardCodedBlockGetsNoWinner) {
  run_unchanged({"--tune"}, scenes({"hard_coded"}));
  EXPECT_THAT(tuning("hard_coded", Verdict::tied).reason, mentions("tied to its block of 256"));
}

TEST_F(RealRun, ATrialThatFaultsOrHangsCostsTheProgramNothing) {
  run_unchanged({"--tune", "--timeout", "1"}, scenes({"trap", "hang"}));
  EXPECT_NE(winner("traps_at").block.x, 128);
  EXPECT_NE(winner("stalls_at").block.x, 128);
}

TEST_F(RealRun, ALateLaunchWithOtherDataVetoesAWinner) {
  run_unchanged({"--tune"}, scenes({"late_mode"}));
  EXPECT_LE(winner("has_mode").block.x, 64);
}

TEST_F(RealRun, FloatAtomicsTexturesSurfacesAndClustersAreTuned) {
  run_unchanged({"--tune", "--kernel", "*"}, scenes({"float_sum", "pictures", "clusters"}));
  EXPECT_GT(tuning("add_up", Verdict::faster).trials.size(), 2);
  EXPECT_GT(winner("shade").block.volume(), 32);
  if (kernel("shade").gpu.compute_capability >= 90) {
    EXPECT_GT(winner("in_place").block.x, 32);
  }
}

TEST_F(RealRun, ACaptureIsTunedLaterAndGivesASpec) {
  const Ran alone = run_command(scenes({"narrow"}));
  ran = run_autotune({"capture", "--", scenes({}).front(), "narrow"}, {folder()});
  EXPECT_EQ(ran.out, alone.out) << ran;
  ran = run_autotune({"--capture", "captures/in_place", "--json"}, {folder()});
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(Json::parse(ran.out)["results"][0]["advice"]["verdict"], "faster");
  EXPECT_THAT(run_autotune({"report", "-o", "-"}).out, mentions("in_place.capture"));

  write("k.cu", "#include \"" + (source_root() / "tests/gpu/program/kernels.cuh").string() + "\"\n");
  write("k.json", run_autotune({"init", "k.cu", "--capture", "captures/in_place"}, {folder()}).out);
  ran = run_autotune({"--spec", "k.json", "--json"}, {folder()});
  ASSERT_EQ(ran.status, 0) << ran;
  const Json result = Json::parse(ran.out)["results"][0];
  EXPECT_EQ(result["baseline"]["block"][0], 32);
  EXPECT_GT(result["best"]["block"][0], 32);
}

TEST_F(RealRun, AWinnerIsAppliedOnlyWhereItKeepsTheThreadsNearItsSize) {
  run_unchanged({"--tune"}, scenes({"narrow"}));
  run_unchanged({"--apply"}, scenes({"narrow"}));
  EXPECT_EQ(kernel("in_place").applied_launches, 3);
  EXPECT_GT(kernel("in_place").shapes.at(0).shape.block.x, 32);
  EXPECT_EQ(seen.kernels.size(), 1);
  EXPECT_THAT(ran.err, mentions("before", "in all"));

  run_unchanged({"--apply"}, scenes({"other_launches", "graph"}));
  EXPECT_EQ(kernel("in_place").launches, 3);
  EXPECT_EQ(kernel("in_place").applied_launches, 1);
  ran = run_autotune({"run", "--apply", "--no-measure", "--", scenes({}).front(), "narrow"});
  EXPECT_EQ(ran.out, run_command(scenes({"narrow"})).out);
  EXPECT_EQ(ran.err, "");
}

TEST_F(RealRun, AWinnerNeverStarvesBesideAKernelThatWaitsForIt) {
  run_unchanged({"--tune"}, scenes({"narrow"}));
  run_unchanged({"--apply"}, scenes({"waiter_first"}));
  EXPECT_EQ(ran.out, "they met\n");
  EXPECT_EQ(kernel("in_place").applied_launches, 0);
  EXPECT_THAT(ran.err, mentions("in_place keeps its own launch", "await_change may wait"));

  run_unchanged({"--apply"}, scenes({"waiter_second"}));
  EXPECT_EQ(ran.out, "they met\n");
  EXPECT_EQ(kernel("in_place").applied_launches, 1);

  run_unchanged({"--apply"}, scenes({"pipeline"}));
  EXPECT_EQ(kernel("in_place").applied_launches, 3);
}

TEST_F(RealRun, OtherBoundsGiveTheSameBitsAndNeverHideAVariable) {
  run_unchanged({"--tune"}, scenes({"forces", "forces_with_variable"}));
  for (const char* name : {"attract<false>", "attract<true>"}) {
    EXPECT_TRUE(std::ranges::any_of(kernel(name).tuning.value().trials, [](const Trial& trial) {
      return trial.timing && trial.launch.config.bounds.are_set();
    })) << ran;
  }
  const int registers = kernel("attract<true>").registers;
  run_unchanged({"--apply"}, scenes({"forces", "forces_with_variable"}));
  EXPECT_EQ(kernel("attract<true>").registers, registers);
  EXPECT_EQ(kernel("attract<false>").applied_launches, 10) << ran;
}

TEST_F(RealRun, EveryKindOfMemoryIsPutBack) {
  run_unchanged({"--tune"}, scenes({"all_memory"}));
  EXPECT_GT(winner("indirect").block.x, 32);
}

TEST_F(RealRun, OtherThreadsLoseNothing) {
  run_unchanged({"--tune", "--kernel", "in_place"}, scenes({"busy_thread"}));
  EXPECT_THAT(ran.out, mentions("no launch was lost"));
  EXPECT_GT(winner("in_place").block.x, 32);
}

TEST_F(RealRun, AnUnusualLaunchIsReplayedOrSaysWhyNot) {
  run_unchanged({"--tune", "--kernel", "*"}, scenes({"unrepeatable", "graph"}));
  for (const char* name : {"count_up", "talkative", "together"})
    EXPECT_TRUE(kernel(name).tuning.value().baseline().timing) << name << ran;
  EXPECT_THAT(tuning("strided", Verdict::skipped).reason, mentions("CUDA graph"));
  EXPECT_THAT(tuning("take_tickets", Verdict::unverifiable).reason, mentions("does not repeat"));
}

TEST_F(RealRun, PyTorchIsMeasuredAndKeepsItsResults) {
  const std::string python = python_with("torch");
  if (python.empty()) GTEST_SKIP() << "needs PyTorch";
  const Words script{python, (source_root() / "tests/gpu/program/train.py").string()};
  run_unchanged({"--tune", "--kernel", "Gelu"}, script);
  EXPECT_GT(seen.kernels.size(), 10);
  EXPECT_THAT(ran.err, testing::Not(mentions("host pointer")));
  EXPECT_TRUE(std::ranges::any_of(seen.kernels, [](const ObservedKernel& one) {
    return one.tuning && one.tuning->baseline().timing && one.tuning->site.starts_with("train.py:");
  })) << ran;
  run_unchanged({"--apply"}, script);
}

}  // namespace
}  // namespace autotune::test
