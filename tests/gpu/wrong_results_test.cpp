#include <fmt/format.h>

#include "gpu/tuning.hpp"

namespace autotune::test {
namespace {

using WrongResults = Tuning;
using testing::ContainsRegex;

constexpr const char* in_place = R"({"args": [
    {"name": "n", "type": "int32", "value": "n"}, {"name": "x", "type": "float32", "count": "n", "access": "in"},
    {"name": "y", "type": "float32", "count": "n", "access": "inout"}]})";

TEST_F(WrongResults, EachCheckOfAnInPlaceKernelStartsFromTheSameInputs) {
  const Json result = tune(elementwise("if (i < n) y[i] = x[i] + y[i];"), in_place);
  for (const Json& trial : result["trials"]) EXPECT_EQ(trial["status"], "ok") << trial;
  EXPECT_EQ(result["trials"].size(), 32);
  EXPECT_FALSE(result.contains("drift"));
}

TEST_F(WrongResults, DataThatDriftsIsRestoredBeforeEachTimedLaunch) {
  // Only the first launch on fresh data has anything to do.
  const Json result = tune(elementwise(R"(if (i >= n || y[i] > 10) return;
      float v = y[i]; for (int j = 0; j < 2000; ++j) v = v * 0.999f + x[i] * 0.001f; y[i] = v + 100;)"),
                           in_place, {"--budget", "4"});
  EXPECT_THAT(result.value("drift", ""), mentions("on fresh data"));
}

TEST_F(WrongResults, ATreeReductionIsWrongAtBlock96) {
  const Json result = tune(
      R"(__global__ void k(int n, const float* x, float* y) {
      extern __shared__ float s[];
      float sum = 0;
      for (int j = threadIdx.x; j < 1024; j += blockDim.x) sum += x[blockIdx.x * 1024 + j];
      s[threadIdx.x] = sum;
      for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
      }
      if (threadIdx.x == 0) y[blockIdx.x] = s[0];
    })",
      R"({"threads": null, "grid": ["n // 1024"], "shared_bytes": "block_x * 4", "block": {"x": [64, 96, 128]}})");
  EXPECT_THAT(verdict_of(result, 96), ContainsRegex(R"(^wrong: y\[0\] is -?[0-9.]+, expected -?[0-9.]+)"));
  EXPECT_EQ(verdict_of(result, 64), "ok");
  EXPECT_EQ(verdict_of(result, 128), "ok");
}

TEST_F(WrongResults, AnEarlierOutputCannotPassForOneThatWasSkipped) {
  const Json result = tune(elementwise("if (i < (blockDim.x == 128 ? n / 2 : n)) y[i] = x[i];"),
                           R"({"block": {"x": [64, 128]}})");
  EXPECT_THAT(verdict_of(result, 128), mentions("wrong", "y[524288] is unwritten"));
  EXPECT_NE(result["best"]["block"][0], 128);
}

TEST_F(WrongResults, AMissingBoundsCheckIsCaughtThoughCudaReportsNothing) {
  const Json result = tune(elementwise("y[i] = x[i];"), R"({"block": {"x": [96, 128]}})");
  EXPECT_THAT(verdict_of(result, 96), mentions("wrong", "out of bounds at y[1048576]"));
  EXPECT_EQ(verdict_of(result, 128), "ok");
}

TEST_F(WrongResults, LoadsThatAreWiderThanThePointersAlignmentNeverWin) {
  const Json result =
      tune(R"(struct alignas(4 * WIDTH) Floats { float values[WIDTH]; };
      __global__ void k(int n, const float* x, float* y) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n / WIDTH) reinterpret_cast<Floats*>(y)[i] = reinterpret_cast<const Floats*>(x)[i];
        if (i < n % WIDTH) y[n - 1 - i] = x[n - 1 - i];
      })",
           R"json({"macros": {"WIDTH": [1, 2, 4]}, "threads": ["ceil_div(n, WIDTH)"], "block": {"x": [256]},
      "args": [{"name": "n", "type": "int32", "value": "n"},
               {"name": "x", "type": "float32", "count": "n", "access": "in", "misalignment": 8},
               {"name": "y", "type": "float32", "count": "n", "access": "out", "misalignment": 16}]})json");
  for (const Json& trial : result["trials"])
    EXPECT_EQ(trial["status"] == "ok", trial["params"]["WIDTH"] != 4) << trial;
  EXPECT_EQ(result["trials"].size(), 3);
}

TEST_F(WrongResults, AWinnerThatFailsAProbeServesNowhere) {
  // The baseline is slow, and the other block needs the size to be a multiple of it.
  const Json result = tune(elementwise("if (blockDim.x == 256) __nanosleep(20000); y[i] = x[i];"),
                           R"({"block": {"x": [1024]}})");
  EXPECT_THAT(verdict_of(result, 1024), mentions("wrong", "out of bounds"));
  EXPECT_EQ(lookup("1M")["block"][0], 256);
}

/// The baseline is slow, so a block of 128 wins unless the fault that it has in `body` is found.
std::string verdict_on_fault(const Tuning& tuning, const std::string& body, const std::string& patch = "{}") {
  const std::string start =
      "const bool errs = blockDim.x == 128; if (!errs) __nanosleep(20000); if (i >= n) return;";
  return verdict_of(tuning.tune(elementwise(start + body), patch, {"--set", "block=[128]", "--fresh"}), 128);
}

TEST_F(WrongResults, ASkippedUpdateBelowTheToleranceIsFound) {
  EXPECT_THAT(verdict_on_fault(*this, "if (!errs || i % 2 == 0) y[i] += 1e-6f * x[i];", in_place),
              mentions("wrong"));
}

TEST_F(WrongResults, ASkippedByteIsFoundThoughItsRightValueIsThatOfPoison) {
  const Json result = tune(R"(__global__ void k(int n, signed char* y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (blockDim.x == 256) __nanosleep(20000);
        if (i < n && (i != 5 || blockDim.x == 256)) y[i] = i == 5 ? -91 : i % 7; })",
                           R"({"block": {"x": [128]}, "args": [{"name": "n", "type": "int32", "value": "n"},
        {"name": "y", "type": "int8", "count": "n", "access": "out"}]})");
  EXPECT_THAT(verdict_of(result, 128), mentions("wrong", "y[5] is unwritten, expected -91"));
}

TEST_F(WrongResults, AFaultThatRandomDataHidesIsFound) {
  for (const char* condition : {"isnan(x[i])", "isinf(x[i])", "x[i] == 0 && x[i / 2] == 0", "x[i] > 500",
                                "x[i] < -500", "n > 3000000"}) {
    EXPECT_THAT(verdict_on_fault(*this, fmt::format("y[i] = errs && {} ? 7 : x[i];", condition)),
                mentions("wrong"))
        << condition;
  }
}

TEST_F(WrongResults, AMaximumThatDropsOneWarpAndASumThatDropsOneBlockAreFound) {
  constexpr const char* one_result = R"({"args": [{"name": "n", "type": "int32", "value": "n"},
      {"name": "x", "type": "float32", "count": "n", "access": "in", "range": [0, 2]},
      {"name": "y", "type": "float32", "count": 1, "access": "out", "fill": 0}]})";
  EXPECT_THAT(
      verdict_on_fault(*this, "if (!errs || threadIdx.x / 32 != 2) atomicMax((int*)y, __float_as_int(x[i]));",
                       one_result),
      mentions("wrong"));
  // Only a config that would win is probed, and these atomics take so long that they hide a short sleep.
  constexpr const char* sum = R"(for (int ms = 0; ms < 3 && !errs; ++ms) __nanosleep(1000000);
                                 if (!errs || i / 32 != 9999) atomicAdd(y, rintf(x[i]));)";
  EXPECT_THAT(verdict_on_fault(*this, sum, one_result), mentions("wrong"));
}

TEST_F(WrongResults, AnOutputThatNeverVariesKeepsTheBaseline) {
  const Ran ran =
      run(elementwise("if (blockDim.x == 256) __nanosleep(20000); if (i < n) y[i] = x[i] * x[i] < 0;"),
          R"({"block": {"x": [128]}})");
  EXPECT_THAT(first_result(ran).value("unverifiable", ""), mentions("'y' is always 0"));
  EXPECT_EQ(lookup("1M")["block"][0], 256);
}

TEST_F(WrongResults, AStructsFieldsLandWhereTheCompilerPutsThem) {
  const Json result =
      tune(R"(struct Job { int n; float2 gain; float* y; };
      __global__ void k(Job job) { int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (job.gain.x != 2 || job.gain.y != 3) __trap();
        if (i < job.n) job.y[i] = i; })",
           R"({"args": [{"fields": [{"type": "int32", "value": "n"}, {"type": "float32", "value": 2},
        {"type": "float32", "value": 3}, {"type": "float32", "count": "n", "access": "out"}]}]})");
  EXPECT_EQ(verdict_of(result, 256), "ok");
}

TEST_F(WrongResults, AWinnerThatPassesTheProbesServesOtherSizes) {
  tune(elementwise("if (blockDim.x == 256) __nanosleep(20000); if (i < n) y[i] = x[i];"),
       R"({"block": {"x": [1024]}})");
  const Json near = lookup("1000001");
  EXPECT_EQ(near["match"], "near_size");
  EXPECT_EQ(near["grid"][0], 977);
}

TEST_F(WrongResults, AKernelWithNoStrideLoopNeverGetsACappedGrid) {
  const std::string source =
      elementwise("if (blockDim.x == 256) __nanosleep(20000); if (i < n) y[i] = x[i];");
  const Json result = tune(source, R"({"block": {"x": [128]}, "waves": [0, 1]})");
  for (const Json& trial : result["trials"]) EXPECT_EQ(trial["status"], trial["waves"] == 0 ? "ok" : "wrong");
  EXPECT_EQ(lookup("64M")["grid"][0], 524288);

  // Here the cap does not bind at the tuned size, so the grid must grow before it does.
  tune(source, R"({"block": {"x": [128]}, "waves": [16], "sizes": [{"n": 4096}]})");
  const Json large = lookup("64M");
  EXPECT_GE(large["grid"][0].get<int>() * large["block"][0].get<int>(), 1 << 26);
}

TEST_F(WrongResults, AKernelForOneBlockNeedsAGridOfOne) {
  const std::string source =
      "__global__ void k(int n, const float* x, float* y) { for (int i = threadIdx.x; i < n; i += "
      "blockDim.x) y[i] = x[i]; }";
  const Ran refused = run(source);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, mentions("ignores blockIdx", "\"grid\": [1]"));
  const Json result = tune(source, R"({"threads": null, "grid": [1], "sizes": [{"n": 65536}]})");
  EXPECT_EQ(result["best"]["grid"], Json({1, 1, 1}));
  EXPECT_GT(result["best"]["block"][0], 256);
}

TEST_F(WrongResults, AnAtomicSumMayRoundButNotDropABlock) {
  const Json result =
      tune(elementwise("if (i < n && !(blockDim.x == 128 && blockIdx.x == 7)) atomicAdd(y, x[i]);"), R"({
      "sizes": [{"n": 65536}], "block": {"x": [64, 128, 512]},
      "args": [{"name": "n", "type": "int32", "value": "n"},
               {"name": "x", "type": "float32", "count": "n", "access": "in", "range": [0, 1]},
               {"name": "y", "type": "float32", "count": 1, "access": "out", "fill": 0, "rtol": 1e-4, "atol": 0}]})");
  EXPECT_EQ(verdict_of(result, 64), "ok");
  EXPECT_EQ(verdict_of(result, 512), "ok");
  EXPECT_THAT(verdict_of(result, 128), mentions("wrong"));
}

TEST_F(WrongResults, PartialSumsAreComparedByTheirTotal) {
  const Json result = tune(
      elementwise("if (i < n && !(blockDim.x == 128 && blockIdx.x == 7)) atomicAdd(y + blockIdx.x, x[i]);"),
      R"({
      "sizes": [{"n": 65536}], "block": {"x": [64, 128, 512]},
      "args": [{"name": "n", "type": "int32", "value": "n"},
               {"name": "x", "type": "float32", "count": "n", "access": "in", "range": [0, 1]},
               {"name": "y", "type": "float32", "count": "grid_x", "access": "out", "fill": 0, "compare": "sum"}]})");
  EXPECT_EQ(verdict_of(result, 64), "ok");
  EXPECT_EQ(verdict_of(result, 512), "ok");
  EXPECT_THAT(verdict_of(result, 128), mentions("wrong", "the sum of 'y'"));
}

TEST_F(WrongResults, TheDefaultToleranceScalesWithTheOutput) {
  const Json result =
      tune(elementwise("if (i < n) y[i] = expf(x[i]) / 58760 * (blockDim.x == 128 ? 1.5f : 1);"),
           R"({"sizes": [{"n": 50000}], "block": {"x": [64, 128]}})");
  EXPECT_EQ(verdict_of(result, 64), "ok");
  EXPECT_THAT(verdict_of(result, 128), mentions("wrong"));
}

TEST_F(WrongResults, ConstantMemoryMustBeFilled) {
  const std::string source =
      "__constant__ float weights[8];\n" +
      elementwise("if (i < n) y[i] = x[i] * weights[threadIdx.x % 8 + (blockDim.x == 64 && i % 8 == 0)];");
  const Ran refused = run(source);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, mentions("'weights'", "symbols"));
  const Json result =
      tune(source, R"({"symbols": [{"name": "weights", "type": "float32"}], "block": {"x": [64, 128]}})");
  EXPECT_THAT(verdict_of(result, 64), mentions("wrong"));
  EXPECT_EQ(verdict_of(result, 128), "ok");
}

TEST_F(WrongResults, IndicesNeedARange) {
  const std::string source = R"(__global__ void k(int n, const int* index, const float* x, float* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = x[index[i]]; })";
  const std::string spec = R"({"args": [{"name": "n", "type": "int32", "value": "n"},
      {"name": "index", "type": "int32", "count": "n", "access": "in"},
      {"name": "x", "type": "float32", "count": "n", "access": "in"}, {"name": "y", "type": "float32", "count": "n", "access": "out"}]})";
  const Ran refused = run(source, spec);
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, mentions("baseline", "faults", "'index'", "range", "file"));
  EXPECT_EQ(verdict_of(tune(source, spec, {"--arg", R"(index.range=[0,"n"])"}), 64), "ok");
}

TEST_F(WrongResults, AReferenceThatProvesNothingIsRefused) {
  for (const auto& [body, words] : {std::pair("if (i < 0) y[i] = x[i];", "untouched"),
                                    std::pair("if (i < n) y[i] = sqrtf(x[i] - 2);", "only NaN")}) {
    const Ran ran = run(elementwise(body));
    EXPECT_EQ(ran.status, 1);
    EXPECT_THAT(ran.err, mentions(words));
  }
  EXPECT_TRUE(list_files(profiles(), ".json").empty());
}

TEST_F(WrongResults, AConfigThatWritesToAnInputIsWrongAndSpoilsNoOther) {
  const Json result = tune(
      elementwise("if (i < n) y[i] = x[i]; if (blockDim.x == 64 && i == 5) const_cast<float*>(x)[i] = 9;"),
      R"({"block": {"x": [64, 128]}})");
  EXPECT_THAT(verdict_of(result, 64), mentions("wrong", "changes x[5]"));
  EXPECT_EQ(verdict_of(result, 128), "ok");
}

}  // namespace
}  // namespace autotune::test
