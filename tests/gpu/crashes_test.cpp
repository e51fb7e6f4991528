#include <fmt/format.h>

#include <csignal>
#include <future>

#include "gpu/tuning.hpp"
#include "helpers/processes.hpp"

namespace autotune::test {
namespace {

using Crashes = Tuning;

// It ends by itself after five seconds, whatever becomes of the test.
constexpr const char* spin = R"(__device__ void spin() {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < 5000000000ULL);
}
)";

TEST_F(Crashes, OneSweepLabelsEachKindOfFailureAndFindsTheBestValidConfig) {
  const Json result =
      tune(spin + std::string(R"(template <int MODE> __global__ void k(int n, const float* x, float* y) {
      static_assert(MODE != 1, "this one does not compile");
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (blockDim.x == 32) __trap();
      if (blockDim.x == 64 && i == 0) y[1LL << 36] = 0;
      if (blockDim.x == 96 && i == 0) spin();
      if (blockDim.x == 256) __nanosleep(20000);
      if (i < n && blockDim.x != 128) y[i] = x[i];
    })"),
           R"({"kernel": "k<MODE>", "params": {"MODE": [0, 1]}, "block": {"x": [32, 64, 96, 128, 512, 2048]},
              "where": ["MODE == 0 or block_x == 512"]})",
           {"--timeout", "0.5"});
  EXPECT_THAT(verdict_of(result, 32), testing::StartsWith("fault"));
  EXPECT_THAT(verdict_of(result, 64), testing::StartsWith("fault"));
  EXPECT_THAT(verdict_of(result, 96), testing::StartsWith("timeout"));
  EXPECT_THAT(verdict_of(result, 128), testing::StartsWith("wrong"));
  EXPECT_THAT(verdict_of(result, 2048), testing::StartsWith("unlaunchable"));
  EXPECT_THAT(result["trials"].dump(), mentions("compile_error", "this one does not compile", "k.cu"));
  for (const Json& trial : result["trials"]) EXPECT_EQ(trial["time_us"].is_null(), trial["status"] != "ok");
  EXPECT_EQ(result["best"]["block"][0], 512);
  EXPECT_EQ(result["best"]["params"]["MODE"], 0);
}

TEST_F(Crashes, ABaselineThatHangsIsNamed) {
  const Ran ran =
      run(spin + elementwise("if (i == 0) spin(); if (i < n) y[i] = x[i];"), "{}", {"--timeout", "0.5"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, mentions("baseline", "block 256", "hangs", "--timeout"));
}

TEST_F(Crashes, PrintfFloodsNothingAndWarnsOnce) {
  const Ran ran =
      run("#include <cstdio>\n" + elementwise(R"(if (i < n) y[i] = x[i]; if (i == 0) printf("chatter\n");)"),
          "{}", {"--budget", "4"});
  EXPECT_EQ(first_result(ran)["trials"].size(), 4);
  EXPECT_THAT(ran.out + ran.err, testing::Not(mentions("chatter")));
  EXPECT_NE(ran.err.find("printf"), std::string::npos);
  EXPECT_EQ(ran.err.find("printf"), ran.err.rfind("printf"));
}

TEST_F(Crashes, LazyLoadingDoesNotDeadlockTheGate) {
  set_environment("CUDA_MODULE_LOADING", "LAZY");
  EXPECT_EQ(verdict_of(tune(elementwise("if (i < n) y[i] = x[i];"), "{}", {"--timeout", "2"}), 64), "ok");
}

class Interrupts : public Tuning, public testing::WithParamInterface<int> {};

TEST_P(Interrupts, LeaveNoProcessAndTheNextRunResumes) {
  const auto arguments =
      prepare(spin + elementwise("if (blockDim.x == 128 && i == 0) spin(); if (i < n) y[i] = x[i];"),
              R"({"block": {"x": [32, 64, 96, 128]}})");
  auto running = std::async(std::launch::async, [&] { return run_autotune(arguments); });
  const auto has_journaled_two = [&] {
    const auto journals = list_files(fs::path(std::getenv("XDG_CACHE_HOME")) / "autotune/journals", "");
    return !journals.empty() && std::ranges::count(read_file(journals.front()), '\n') >= 2;
  };
  ASSERT_TRUE(eventually(has_journaled_two));
  const pid_t tuner = children_of(getpid()).at(0);
  const std::vector<pid_t> helpers = children_of(tuner);
  ASSERT_FALSE(helpers.empty());
  kill(tuner, GetParam());
  EXPECT_EQ(running.get().status, 128 + GetParam());
  for (const pid_t helper : helpers) EXPECT_TRUE(eventually([&] { return !is_running(helper); }));

  std::vector<std::string> again = arguments;
  again.insert(again.end(), {"--set", "block.x=[32,64,96]"});
  EXPECT_GE(first_result(run_autotune(again))["resumed"], 2);
}

INSTANTIATE_TEST_SUITE_P(Signals, Interrupts, testing::Values(SIGINT, SIGKILL));

TEST_F(Crashes, AWidenedSpaceTimesOnlyWhatIsNew) {
  const std::string source = elementwise("if (i < n) y[i] = x[i];");
  EXPECT_EQ(tune(source, R"({"block": {"x": [64, 128]}})")["resumed"], 0);
  const Json widened = tune(source, R"({"block": {"x": [64, 128, 512]}})");
  EXPECT_EQ(widened["resumed"], 3);
  EXPECT_EQ(widened["trials"].size(), 4);
  EXPECT_EQ(tune(source, R"({"block": {"x": [64, 128]}})", {"--fresh"})["resumed"], 0);
}

TEST_F(Crashes, TunersOnOneGpuTakeTurnsAndEveryEntrySurvives) {
  const auto arguments = prepare(elementwise("if (i < n) y[i] = x[i];"), R"({"sizes": [{"n": "32M"}]})");
  std::vector<std::future<Ran>> tuners;
  for (int i = 0; i < 3; ++i) {
    std::vector<std::string> own = arguments;
    own.insert(own.end(), {"--set", fmt::format("name=k{}", i), "--fresh"});
    tuners.push_back(std::async(std::launch::async, [own] { return run_autotune(own); }));
  }
  std::string said;
  for (auto& tuner : tuners) {
    const Ran ran = tuner.get();
    EXPECT_EQ(ran.status, 0) << ran;
    said += ran.err;
  }
  EXPECT_THAT(said, mentions("waiting for it to finish"));
  EXPECT_EQ(Json::parse(read_file(list_files(profiles(), ".json").at(0)))["kernels"].size(), 3);
}

}  // namespace
}  // namespace autotune::test
