// Launch limits, kinds of argument, and source as people write it.
#include "gpu/tuning.hpp"

namespace autotune::test {
namespace {

using Specs = Tuning;

TEST_F(Specs, BlocksBeyondTheLaunchBoundsAreNeverLaunched) {
  const Json result = tune(R"(__global__ void __launch_bounds__(128) k(int n, const float* x, float* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = x[i]; })");
  EXPECT_EQ(result["baseline"]["block"][0], 128);
  EXPECT_EQ(verdict_of(result, 96), "ok");
  EXPECT_THAT(verdict_of(result, 160), mentions("unlaunchable", "__launch_bounds__"));
}

TEST_F(Specs, BlocksThatNeedTooManyRegistersAreNeverLaunched) {
  const Json result = tune(elementwise(R"(float v[96];
      _Pragma("unroll") for (int j = 0; j < 96; ++j) v[j] = x[(i + j) % n];
      for (int round = 0; round < n % 3 + 1; ++round) { _Pragma("unroll") for (int j = 0; j < 96; ++j) v[j] = v[j] * v[(j + 37) % 96] + 0.1f; }
      float sum = 0; _Pragma("unroll") for (int j = 0; j < 96; ++j) sum += v[j];
      if (i < n) y[i] = sum;)"),
                           R"({"sizes": [{"n": 65536}], "block": {"x": [128, 1024]}})");
  EXPECT_GT(result["baseline"]["registers"], 64);
  EXPECT_THAT(verdict_of(result, 1024), mentions("unlaunchable", "registers"));
}

TEST_F(Specs, LargeSharedMemoryIsInTheSpaceOnlyIfAskedFor) {
  const std::string source = elementwise(
      "extern __shared__ float s[]; if (i < n) { s[threadIdx.x * 32] = x[i]; __syncwarp(); y[i] = "
      "s[threadIdx.x * 32]; }");
  const std::string spec = R"({"shared_bytes": "block_x * 128", "block": {"x": [512]}})";
  EXPECT_THAT(verdict_of(tune(source, spec), 512), mentions("unlaunchable", "max_shared_bytes"));
  EXPECT_EQ(verdict_of(tune(source, spec, {"--set", "max_shared_bytes=65536"}), 512), "ok");
  EXPECT_EQ(tune(source, spec, {"--set", "baseline.block_x=512"})["baseline"]["shared_bytes"], 65536);
}

TEST_F(Specs, SizesThatCannotWorkAreRefusedBeforeAnyIsTuned) {
  const std::string source = elementwise("if (i < n) y[i] = x[i];");
  const Ran overflow = run(source, "{}", {"--size", "1024", "--size", "2147483649"});
  EXPECT_EQ(overflow.status, 2);
  EXPECT_THAT(overflow.err, mentions("'n'", "int32"));
  const Ran too_large = run(source, "{}", {"--size", "1024", "--size", "1G", "--arg", "x.count=n*1024"});
  EXPECT_EQ(too_large.status, 2);
  EXPECT_THAT(too_large.err, mentions("needs 8", "TiB", "is free"));
  EXPECT_TRUE(list_files(profiles(), ".json").empty());
  EXPECT_EQ(tune(source, "{}", {"--size", "1"})["best"]["grid"][0], 1);
}

TEST_F(Specs, ACooperativeGridFitsTheResidentBlocks) {
  const Ran ran = run("#include <cooperative_groups.h>\n" + elementwise(R"(int step = gridDim.x * blockDim.x;
      for (int j = i; j < n; j += step) y[j] = x[j];
      cooperative_groups::this_grid().sync();
      if (i == 0) y[0] += y[n - 1];)"),
                      R"({"block": {"x": [64, 256, 1024]}})");
  const Json result = first_result(ran);
  const int sm_count = Json::parse(ran.out)["gpu"]["sm_count"];
  for (const Json& trial : result["trials"]) {
    EXPECT_EQ(trial["status"], "ok") << trial;
    EXPECT_LE(trial["grid"][0], trial["blocks_per_sm"].get<int>() * sm_count);
  }
  EXPECT_LE(lookup("1G")["grid"][0], 32 * sm_count);
}

TEST_F(Specs, AGridIsAMultipleOfTheCluster) {
  if (Json::parse(run_autotune({"list", "--json"}).out)["gpus"][0]["compute_capability"] < 90)
    GTEST_SKIP() << "needs clusters";
  const Json result = tune(R"(__global__ void __cluster_dims__(4, 1, 1) k(int n, const float* x, float* y) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = x[i]; })",
                           R"({"sizes": [{"n": 1000001}], "block": {"x": [96, 352]}})");
  for (const Json& trial : result["trials"]) {
    EXPECT_EQ(trial["status"], "ok") << trial;
    EXPECT_EQ(trial["grid"][0].get<int>() % 4, 0);
  }
  EXPECT_EQ(lookup("1")["grid"][0], 4);
}

TEST_F(Specs, ACooperativeGridOfClustersFits) {
  if (Json::parse(run_autotune({"list", "--json"}).out)["gpus"][0]["compute_capability"] < 90)
    GTEST_SKIP() << "needs clusters";
  const Json result = tune(R"(#include <cooperative_groups.h>
      __global__ void __cluster_dims__(8, 1, 1) k(int n, const float* x, float* y) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = x[i];
      cooperative_groups::this_grid().sync();
      if (blockIdx.x + threadIdx.x == 0) y[0] += y[n - 1]; })",
                           R"({"block": [32, 256, 1024]})");
  for (const int block : {32, 256, 1024}) EXPECT_EQ(verdict_of(result, block), "ok");
}

TEST_F(Specs, AnOutputThatAnAtomicOrdersSuggestsTheComparison) {
  const Ran ran =
      run("__device__ unsigned next = 1;\n" + elementwise("if (i < n) y[atomicInc(&next, n - 1)] = x[i];"));
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, mentions("\"compare\": \"unordered\""));
}

TEST_F(Specs, AListThatWouldOutgrowItsBufferIsEmptiedForEachTimedLaunch) {
  const Json result =
      tune(R"(__global__ void k(int n, int* length, int* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[atomicAdd(length, 1)] = i; })",
           R"({"sizes": [500], "block": [32, 64, 96], "args": [{"type": "int32", "value": "n"},
      {"type": "int32", "count": 1, "fill": 0}, {"type": "int32", "count": "n", "access": "out", "compare": "unordered"}]})");
  for (const int block : {32, 64, 96}) EXPECT_EQ(verdict_of(result, block), "ok");
}

TEST_F(Specs, AnIndexThatOverflowsIsNamed) {
  const Ran ran = run(
      R"(__global__ void k(long n, char* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = 1 + i % 3; })",
      R"({"sizes": ["2200M"], "args": [{"type": "int64", "value": "n"}, {"type": "int8", "count": "n", "access": "out"}]})");
  EXPECT_NE(ran.status, 0);
  EXPECT_THAT(ran.err, mentions("32-bit index"));
}

TEST_F(Specs, AWholeProgramTunesUnchangedWithNoSpec) {
  const fs::path source = write("whole program.cu", R"(#include <iostream>
      #include <thrust/device_vector.h>
      __managed__ int launches = 0;
      static __global__ void add(int n, float* x, float* y) {
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) y[i] = x[i] + y[i];
      }
      int main() {
        float *x, *y;
        cudaMallocManaged(&x, 4096);
        cudaMallocManaged(&y, 4096);
        add<<<4, 256>>>(1024, x, y);
        std::cout << cudaDeviceSynchronize() << thrust::device_vector<int>(1).size() << std::endl;
      })");
  const Ran ran = run_autotune({"--source", source, "--kernel", "add", "--size", "1M", "--json"});
  const Json result = first_result(ran);
  EXPECT_THAT(ran.err, mentions("Guessed", "inout"));
  EXPECT_GT(result["trials"].size(), 32);
  for (const Json& trial : result["trials"]) EXPECT_EQ(trial["status"], "ok") << trial;
}

TEST_F(Specs, EachKindOfArgumentReachesTheKernel) {
  // The kernel traps unless it got what the spec says.
  const Json result = tune(R"(#include <cuda_fp16.h>
      #include <cuda_bf16.h>
      struct View { char tag; double* data; short count; };
      __device__ int counter;
      __global__ void k(View view, const double* same, void* none, cudaTextureObject_t texture, __half h, bool flag,
                        __nv_bfloat16* out, unsigned char* scratch) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (view.tag != 7 || view.data != same || none != nullptr || __half2float(h) != 0.5f || !flag) __trap();
        if (i >= view.count) return;
        if (tex1Dfetch<float>(texture, i) != 3 || same[i] < 5 || same[i] >= 6) __trap();
        out[i] = __float2bfloat16(float(same[i]));
        scratch[i] = blockDim.x / 32;
        atomicAdd(&counter, 1);
      })",
                           R"({"sizes": [{"n": 10000}], "block": {"x": [64]},
      "symbols": [{"name": "counter", "type": "int32", "access": "inout", "fill": 0}],
      "args": [{"name": "view", "fields": [{"name": "tag", "type": "int8", "value": 7},
                                           {"name": "data", "type": "float64", "count": "n", "access": "in", "range": [5, 6]},
                                           {"name": "count", "type": "int16", "value": "n"}]},
               {"name": "same", "alias": "view.data"}, {"name": "none", "null": true},
               {"name": "texture", "type": "float32", "count": "n", "fill": 3, "texture": true},
               {"name": "h", "type": "float16", "value": 0.5}, {"name": "flag", "type": "bool", "value": true},
               {"name": "out", "type": "bfloat16", "count": "n", "access": "out"},
               {"name": "scratch", "type": "uint8", "count": "n", "access": "scratch"}]})");
  EXPECT_EQ(verdict_of(result, 64), "ok");
}

TEST_F(Specs, DataAndExpectationsComeFromNpyFiles) {
  const auto npy = [&](const char* name, float scale) {
    std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (512,), }";
    header.resize(117, ' ');
    std::string bytes = std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + '\n';
    for (int i = 0; i < 512; ++i) {
      const float value = scale * static_cast<float>(i);
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    write(name, bytes);
  };
  npy("x.npy", 1);
  npy("y.npy", 2);
  const std::vector<std::string> flags{"--size",         "512",      "--arg", "x.file=x.npy", "--arg",
                                       "y.expect=y.npy", "--budget", "3"};
  EXPECT_EQ(tune(elementwise("if (i < n) y[i] = 2 * x[i];"), "{}", flags)["baseline"]["status"], "ok");
  const Ran wrong = run(elementwise("if (i < n) y[i] = 3 * x[i];"), "{}", flags);
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, mentions("y.npy", "y[1] is 3, expected 2"));
}

TEST_F(Specs, TheFastestMacroAcrossSizesBecomesTheBuild) {
  tune(
      elementwise("if (NAP > 0) __nanosleep(NAP); if (i < n) y[i] = x[i];"),
      R"({"macros": {"NAP": [20000, 0, 5000]}, "block": {"x": [128, 256]}, "carveout": [-1, 50], "sizes": [{"n": 65536}, {"n": 262144}]})");
  EXPECT_EQ(run_autotune({"generate", "--spec", folder() / "k.tune.json", "--defines"}).out, "-DNAP=0\n");
  EXPECT_EQ(lookup("100000")["params"]["NAP"], 0);
}

TEST_F(Specs, BothTimersAndBothCacheStatesAreRecorded) {
  for (const char* timer : {"graph", "cupti"}) {
    for (const char* cache : {"warm", "cold"}) {
      EXPECT_GT(tune(elementwise("if (i < n) y[i] = x[i];"), "{}",
                     {"--timer", timer, "--cache", cache, "--budget", "3"})["best"]["time_us"],
                0);
      const Json measured = Json::parse(
          read_file(list_files(profiles(), ".json").at(0)))["kernels"]["k"]["sizes"][0]["measured"];
      EXPECT_EQ(measured["timer"], timer);
      EXPECT_EQ(measured["cache"], cache);
    }
  }
}

TEST_F(Specs, OnlyWhatIsMissingOrStaleIsTunedIfNeeded) {
  const auto sizes_tuned = [&](const std::string& body, const std::string& sizes) {
    return Json::parse(
               run(elementwise(body), R"({"block": {"x": [64]}, "sizes": )" + sizes + "}", {"--if-needed"})
                   .out)["results"]
        .size();
  };
  EXPECT_EQ(sizes_tuned("if (i < n) y[i] = x[i];", "[1000]"), 1);
  EXPECT_EQ(sizes_tuned("if (i < n) y[i] = x[i];", "[1000]"), 0);
  EXPECT_EQ(sizes_tuned("if (i < n) y[i] = x[i];", "[1000, 2000]"), 1);
  EXPECT_EQ(sizes_tuned("if (i < n) y[i] = -x[i];", "[1000, 2000]"), 2);
}

}  // namespace
}  // namespace autotune::test
