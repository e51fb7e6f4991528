// Whole jobs, from a capture and from a source, with the real compilers and a scripted GPU.
#include <functional>

#include "compile/cubin.hpp"
#include "core/occupancy.hpp"
#include "helpers/hungry_kernel.hpp"
#include "helpers/made_up_program.hpp"
#include "helpers/matchers.hpp"
#include "helpers/paths.hpp"
#include "helpers/program.hpp"
#include "helpers/scratch.hpp"
#include "jobs/capture_job.hpp"
#include "jobs/spec_job.hpp"
#include "output/terminal.hpp"
#include "spec/spec_file.hpp"
#include "support/hash.hpp"

namespace autotune::test {
namespace {

/// A launch is right if it has a thread for each element. It is faster with more occupancy, and with a block
/// of 128.
class ScriptedGpu final : public Backend {
 public:
  GpuSession open() override { return {gpu_, Timer::graph, std::uint64_t{64} << 30U}; }
  int load(const KernelImage& image) override {
    read_cubin(image.cubin, kernels_.emplace_back(KernelInfo{.entry = image.entry}));
    return static_cast<int>(kernels_.size()) - 1;
  }
  Resources resources(int kernel) override { return kernels_.at(kernel).resources; }
  std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) override {
    std::vector<int> blocks(calls.size());
    std::ranges::transform(calls, blocks.begin(),
                           [&](const KernelCall& call) { return occupancy(call).blocks_per_sm; });
    return blocks;
  }
  int suggested_block(const KernelCall& /*call*/) override { return 512; }
  Outcome prepare(const Workload& workload) override {
    workload_ = workload;
    return {.status = replay,
            .reason = "as scripted",
            .written = std::vector(workload.buffers.size(), WrittenRange{-1, 1})};
  }
  Outcome check_drift() override { return {}; }
  double copy_bandwidth() override { return 0; }
  bool is_contended() override { return false; }
  void screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& /*method*/,
              const Sink& sink) override {
    for (const KernelCall& call : calls) sink(launch(call, 2));
  }
  std::vector<Outcome> sample(const std::vector<KernelCall>& calls, const TimingMethod& /*method*/,
                              int rounds) override {
    std::vector<Outcome> outcomes(calls.size());
    std::ranges::transform(calls, outcomes.begin(),
                           [&](const KernelCall& call) { return launch(call, rounds); });
    return outcomes;
  }

  Status replay = Status::ok;
  std::function<bool(const KernelCall&, const Workload&)> is_wrong = [](auto&&...) { return false; };

 private:
  Occupancy occupancy(const KernelCall& call) {
    return occupancy_of(gpu_, resources(call.kernel), call.block, 0);
  }

  Outcome launch(const KernelCall& call, int samples) {
    if (threads_of(call.grid, call.block)[0] < call.counts.at(0) || is_wrong(call, workload_))
      return {Status::wrong, "as scripted"};
    const double time_us = (call.block.x == 128 ? 80 : 100) / std::min(occupancy(call).fraction, 0.75);
    return {Status::ok, {}, std::vector(static_cast<std::size_t>(samples), time_us)};
  }

  Gpu gpu_ = describe_gpu("h100");
  std::vector<KernelInfo> kernels_;
  Workload workload_;
};

class Jobs : public Scratch {
 protected:
  static constexpr int n = 1 << 16;
  static constexpr Shape own{{n / 256}, {256}};

  Capture capture_of(const std::string& source) {
    write("k.cu", source);
    EXPECT_EQ(
        run_command({compilers.toolkit.nvcc, "-fatbin", "-arch=sm_90", nvcc_flag, "k.cu"}, {folder()}).status,
        0);
    std::vector<CapturedLaunch> launches;
    for (const int count : {n, n / 2}) {
      const std::uint64_t y = program.allocate(raw(std::vector(static_cast<std::size_t>(count), 1.F)));
      launches.push_back(program.launch({{static_cast<unsigned>(count) / 256}, {256}}, {raw(count), raw(y)},
                                        [&] { ++program.memory[y][0]; }));
    }
    return program.capture("k", launches, read_file(folder() / "k.fatbin"));
  }

  std::optional<AppliedWinner> tune_capture(const std::string& source) {
    const Capture capture = capture_of(source);
    CaptureJob captured(capture, executor, &compilers);
    report = tune(captured.job, executor, quiet).reports.front();
    advice = captured.advice(report);
    return captured.keep_winner(report, profiles());
  }

  KernelProfile tune_source(const std::string& source) {
    write("k.cu", source);
    const Json spec = Json::parse(
        R"({"source": "k.cu", "kernel": "k", "sizes": [65536], "threads": ["n"], "block": [64, 128, 256, 512],
      "args": [{"name": "n", "type": "int32", "value": "n"}, {"name": "y", "type": "float32", "count": "n"}]})");
    SourceKernel kernel(parse_spec(spec, folder(), "k.tune.json").front(), compilers);
    const KernelResults results =
        tune(job_from_spec(kernel, executor.session().gpu, compilers.installation), executor, quiet);
    report = results.reports.front();
    return results.profile;
  }

  [[nodiscard]] const KernelConfig& best() const { return report.trials.at(report.best).launch.config; }

  Compilers compilers{Installation::of(program_path()), 2};
  MadeUpProgram program{folder() / "staged"};
  ScriptedGpu gpu;
  Executor executor{gpu, gpu.open()};
  Progress quiet;
  std::string nvcc_flag = "-O3";
  SizeReport report;
  Retuning advice;
};

TEST_F(Jobs, ACapturesWinnerHasOtherBoundsAndIsStoredWithItsCode) {
  const AppliedWinner winner = tune_capture(hungry_kernel()).value();
  EXPECT_EQ(winner.block, Dims{128});
  EXPECT_EQ(winner.bounds.max_threads, 256) << "the program's own block must still fit";
  EXPECT_TRUE(advice.is_proved);
  EXPECT_THAT(advice.reason, mentions("__launch_bounds__(256, ", "<<<grid * 2, 128>>>"));
  const KernelWinners stored = stored_winners(profiles(), warn_on_stderr).at(0);
  KernelInfo kernel{.entry = "k"};
  read_cubin(read_winner_code(profiles(), stored.winners.at(0)), kernel);
  EXPECT_LE(kernel.resources.registers, 40);
}

TEST_F(Jobs, AKernelWithAVariableIsAdvisedBoundsButIsGivenOnlyABlock) {
  const AppliedWinner winner =
      tune_capture("__device__ float bias;\n" + hungry_kernel("", "y[i] += bias;")).value();
  EXPECT_TRUE(best().bounds.are_set());
  EXPECT_FALSE(winner.bounds.are_set());
  EXPECT_EQ(winner.block, Dims{128});
}

TEST_F(Jobs, AKernelThatIsOnlyTestedIsGivenBoundsButNoOtherBlock) {
  const AppliedWinner winner = tune_capture(hungry_kernel("", "__syncthreads();")).value();
  EXPECT_EQ(best().block, Dims{128});
  EXPECT_FALSE(advice.is_proved);
  EXPECT_EQ(winner.block, own.block);
}

TEST_F(Jobs, TheKernelsBesideATunedOneAreStoredIfTheyNeverWait) {
  ASSERT_TRUE(tune_capture(hungry_kernel() + R"(
    __device__ __noinline__ void await(volatile int* flag) { while (*flag == 0); }
    extern "C" __global__ void waits_in_a_call(int* flag) { await(flag); }
    extern "C" __global__ void takes_a_lock(int* lock) { while (atomicCAS(lock, 0, 1) != 0); }
    extern "C" __global__ void runs_a_task(void (**task)()) { (*task)(); }
    extern "C" __global__ void takes_a_ticket(int* next, int* mine) { if (*mine == 0) *mine = atomicAdd(next, 1); }
    extern "C" __global__ void counts(int* total) { atomicAdd(total, 1); })"));
  EXPECT_THAT(stored_winners(profiles(), warn_on_stderr).at(0).never_waiting,
              testing::UnorderedElementsAre(hash("k"), hash("takes_a_ticket"), hash("counts")));
}

TEST_F(Jobs, AKernelThatWaitsThroughMemoryKeepsItsBlock) {
  const std::string waits = hungry_kernel("", "while (*(volatile float*)&y[i ^ 1] == 0);");
  EXPECT_EQ(tune_capture(waits).value().block, own.block);
}

TEST_F(Jobs, OtherBoundsAreCompiledWithTheProgramsOwnRoundingAndCaching) {
  const auto instructions_with = [&](const std::string& flag) {
    nvcc_flag = flag;
    CapturedKernel kernel(capture_of(hungry_kernel("", "y[i] = y[i + 1] * y[i + 2] - y[i + 3];")), executor,
                          &compilers);
    const Compiled& variant = kernel.function(with_bounds({own.block}, {256, 2}));
    EXPECT_EQ(variant.error, "");
    return variant.kernel.instructions_hash;
  };
  const std::string usual = instructions_with("-O3");
  EXPECT_EQ(instructions_with("-maxrregcount=32"), usual);
  for (const char* flag : {"-Xptxas=--fmad=false", "-Xptxas=-dlcm=cg", "-Xptxas=-O0"})
    EXPECT_NE(instructions_with(flag), usual) << flag;
}

TEST_F(Jobs, ASearchWithNoCompilerKeepsAnEarlierWinnerWithBounds) {
  const LaunchBounds bounds = tune_capture(hungry_kernel()).value().bounds;
  const Capture capture = capture_of(hungry_kernel());
  CaptureJob again(capture, executor, nullptr);
  EXPECT_EQ(again.keep_winner(tune(again.job, executor, quiet).reports.front(), profiles()).value().bounds,
            bounds);
  EXPECT_EQ(stored_winners(profiles(), warn_on_stderr).at(0).winners.at(0).bounds, bounds);
}

TEST_F(Jobs, BoundsThatChangeABitAreNotApplied) {
  gpu.is_wrong = [](const KernelCall& call, const Workload& workload) {
    return call.kernel != workload.baseline.kernel && workload.buffers[0].check.is_exact;
  };
  EXPECT_FALSE(tune_capture(hungry_kernel()));
  EXPECT_TRUE(best().bounds.are_set());
}

TEST_F(Jobs, ABlockThatIsWrongOnAnotherCapturedLaunchDoesNotWin) {
  gpu.is_wrong = [](const KernelCall& call, const Workload&) {
    return call.block.x == 128 && call.counts[0] == n / 2;
  };
  tune_capture(hungry_kernel("", "__syncthreads();"));
  EXPECT_NE(best().block, Dims{128});
}

TEST_F(Jobs, AReplayThatDiffersIsRefused) {
  gpu.replay = Status::wrong;
  EXPECT_THAT([&] { tune_capture(hungry_kernel()); }, fails_with<Refusal>("cannot be replayed"));
}

TEST_F(Jobs, WithTheMacroBoundsWinAndWithoutItTheirGainIsTold) {
  const KernelProfile plain = tune_source(hungry_kernel());
  EXPECT_FALSE(best().bounds.are_set() || plain.tuned_build);
  EXPECT_THAT(format_report("k", report), mentions("AUTOTUNE_BOUNDS(k)", "as fast as the best"));

  const KernelProfile bounded = tune_source("#include <tuned/k.hpp>\n" + hungry_kernel("AUTOTUNE_BOUNDS(k)"));
  EXPECT_TRUE(bounded.takes_bounds);
  EXPECT_EQ(best().block, Dims{128});
  EXPECT_TRUE(best().bounds.are_set());
  EXPECT_EQ(bounded.tuned_build.value().config, with_bounds(bounded.baseline.config, best().bounds));
}

}  // namespace
}  // namespace autotune::test
