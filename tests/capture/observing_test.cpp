#include <thread>

#include "capture/run/choice.hpp"
#include "capture/run/cuda_call_gate.hpp"
#include "capture/run/findings.hpp"
#include "capture/run/launch_stats.hpp"
#include "capture/run/tracing.hpp"
#include "compile/toolkit.hpp"
#include "core/architectures.hpp"
#include "helpers/matchers.hpp"
#include "helpers/program.hpp"
#include "helpers/scratch.hpp"
#include "output/observed_text.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

const Gpu h100 = describe_gpu("h100");
const Shape usual{{4096}, {256}};

Observation observed(const std::vector<LaunchStats::Record>& records) {
  LaunchStats stats;
  for (const LaunchStats::Record& record : records) stats.count(h100, record);
  Observation sorted;
  sorted.add(stats.observation());
  return sorted;
}

TEST(LaunchStats, CountsEveryLaunchInBoundedMemoryAndKeepsTheCostlyShape) {
  LaunchStats stats;
  for (unsigned i = 1; i <= 20000; ++i) {
    stats.count(h100, {"_Z1kPf", {{i}, {32}}, {16}, 1});
    if (i > 100) stats.count(h100, {"_Z1kPf", usual, {16}, 2, true});
  }
  const ObservedKernel kernel = stats.observation().kernels.at(0);
  EXPECT_EQ(kernel.name, "k(float*)");
  EXPECT_EQ(kernel.launches, 39900);
  EXPECT_EQ(kernel.graph_launches, 19900);
  EXPECT_EQ(kernel.total_us, 20000 + 2 * 19900);
  EXPECT_EQ(kernel.shapes.size(), LaunchStats::max_shapes);
  EXPECT_EQ(kernel.find(usual)->launches, 19900);
  EXPECT_EQ(kernel.find(usual)->occupancy.blocks_per_sm, 8);

  for (std::size_t i = 0; i < 2 * LaunchStats::max_kernels; ++i)
    stats.count(h100, {fmt::format("k{}", i), usual, {16}, 1});
  EXPECT_EQ(stats.observation().kernels.size(), LaunchStats::max_kernels + 1);
}

TEST(LaunchStats, TimesASampleOfAFrequentShapeAndCountsAll) {
  LaunchStats stats;
  for (int i = 0; i < 20000; ++i) {
    const Shape shape = i % 1000 == 0 ? Shape{{9}, {32}} : usual;
    if (stats.needs_timing(h100.model, "k", shape)) {
      stats.count(h100, {"k", shape, {16}, i % 8 == 1 ? 90.0 : 10.0});  // a period must not fool the sample
    } else {
      ASSERT_EQ(shape, usual);
      stats.count_untimed(h100.model, "k", shape);
    }
  }
  const ObservedKernel kernel = stats.observation().kernels.at(0);
  EXPECT_EQ(kernel.launches, 20000);
  EXPECT_NEAR(kernel.untimed_launches, 18600, 200);
  EXPECT_NEAR(kernel.total_us, 20 * 20000, 40000);
  EXPECT_EQ(kernel.find(usual)->launches, 19980);
}

TEST(Tracing, LaunchesThatOverlapEachCountOnce) {
  std::vector<bool> flips;
  Tracing tracing([&](bool on) { flips.push_back(on); });
  EXPECT_TRUE(tracing.begin(1, true));
  EXPECT_TRUE(tracing.begin(2, false)) << "it must not turn off the first's record";
  tracing.end(1);
  tracing.end(2);
  EXPECT_FALSE(tracing.begin(3, false));
  EXPECT_TRUE(tracing.begin(4, true));
  EXPECT_THAT(flips, ElementsAre(true, false, true));
  EXPECT_TRUE(tracing.is_stray(3));
  EXPECT_FALSE(tracing.is_stray(4));
}

TEST(Observation, AddsProcessesUpAndSortsByCost) {
  Observation all = observed({{"a", usual, {16}, 10}, {"b", usual, {16}, 8}});
  all.add(observed({{"b", usual, {16}, 22}}));
  EXPECT_EQ(all.processes, 2);
  EXPECT_THAT(all.kernels, ElementsAre(Field(&ObservedKernel::name, "b"), Field(&ObservedKernel::name, "a")));
  EXPECT_EQ(all.kernels[0].shapes.at(0).launches, 2);
  EXPECT_EQ(all.share(all.kernels[0].total_us), 0.75);
}

TEST(KernelResults, NameWhatIsWrongWithAShapeAndNothingElse) {
  const auto of = [](const Shape& shape) {
    return shape_findings(observed({{"k", shape, {16}, 100}}).kernels.at(0));
  };
  EXPECT_THAT(of(usual), IsEmpty());
  EXPECT_THAT(of({{1056}, {256}}), IsEmpty());
  EXPECT_THAT(of({{100 * 1056 + 1}, {256}}), IsEmpty());
  EXPECT_THAT(of({{1}, {256}}), ElementsAre(Field(&Finding::text, mentions("1 of the GPU's 132 SMs"))));
  EXPECT_THAT(of({{64000}, {100}}), ElementsAre(Field(&Finding::text, mentions("28 lanes"))));
  EXPECT_THAT(of({{24}, {256}}),
              ElementsAre(Field(&Finding::text, mentions("108 of the GPU's 132 SMs idle"))));
  EXPECT_THAT(of({{1060}, {256}}), ElementsAre(Field(&Finding::text, mentions("4 of 1056 blocks"))));
  EXPECT_THAT(failed_launch({{0}, {256}}, "invalid").text, mentions("<<<0, 256>>>", "no work"));
}

TEST(Choice, TakesTheCostliestOfTheProgramsOwnKernelsUnlessOneIsNamed) {
  Observation run = observed(
      {{"gemm", usual, {16}, 1e6}, {"a", usual, {16}, 100}, {"b", usual, {16}, 50}, {"c", usual, {16}, 20}});
  run.kernels[0].library = "cuBLAS";
  const auto wanted = [&](const RunRequest& request) {
    std::string names;
    for (const ObservedKernel& kernel : run.kernels)
      names += is_wanted(request, run, kernel) ? kernel.name : "";
    return names;
  };
  EXPECT_EQ(wanted({.top = 2}), "ab");
  EXPECT_EQ(wanted({.pattern = "gemm"}), "gemm");
  EXPECT_THAT(format_observation(run), mentions("In libraries", "cuBLAS: gemm"));
}

TEST(Choice, KnowsALibraryByItsNamespaceOrItsFileAndNotByItsTypesOrItsFolder) {
  EXPECT_EQ(library_of("_ZN2at6native4fillEv", {}), "PyTorch");
  EXPECT_EQ(library_of("_Z4minePN2at6TensorE", {{"/src/libcublas_users/app"}}), "");
  EXPECT_EQ(library_of("_Z16like_cudnn_convP8ncclComm", {}), "");
  EXPECT_EQ(library_of("k", {{"/opt/cuda/libcublasLt.so.12"}}), "cuBLAS");
}

TEST(Choice, TimesTheCostliestShapeAndSaysWhyAGraphIsNotCaptured) {
  const Shape small{{8}, {32}};
  const Observation run = observed({{"a", usual, {16}, 100, true}, {"a", small, {16}, 5, true}});
  const Capture capture{.symbol = "a", .gpu = h100.model, .launches = {{.shape = small}, {.shape = usual}}};
  EXPECT_EQ(choose_capture({capture}, run.kernels[0]).value().launches.front().shape, usual);
  EXPECT_THAT(why_not_captured(run.kernels[0]), mentions("CUDA graph"));
}

TEST(Choice, PatternsAreTextButForStarAndQuestionMark) {
  EXPECT_TRUE(matches("void ops::scale<float, 4>(float*)", "scale<*, ?>"));
  EXPECT_TRUE(matches("k(int (&) [4])", "[4]"));
  EXPECT_FALSE(matches("k4", "[4]"));
  EXPECT_FALSE(matches("scale", "s.ale"));
}

TEST(CudaCallGate, APauseWaitsForCallsUnderWayAndHoldsNewOnes) {
  using std::chrono::milliseconds;
  CudaCallGate gate;
  gate.enter();
  EXPECT_FALSE(CudaCallGate::Pause(gate, milliseconds(1)).is_alone());
  gate.leave();

  std::atomic<bool> is_through = false;
  std::jthread caller;
  {
    const CudaCallGate::Pause pause(gate, milliseconds(0));
    EXPECT_TRUE(pause.is_alone());
    caller = std::jthread([&] {
      gate.enter();
      is_through = true;
    });
    std::this_thread::sleep_for(milliseconds(20));
    EXPECT_FALSE(is_through);
  }
  caller.join();
  EXPECT_TRUE(is_through);
}

TEST(KernelNames, LoseWhatSaysLeast) {
  EXPECT_EQ(short_kernel_name("void (anonymous namespace)::k<float>(void (*)(int), int)", 64), "k<float>");
  EXPECT_EQ(short_kernel_name("void at::native::apply<4, at::native::Gelu>(int)", 20), "apply<4, Gelu>");
  EXPECT_EQ(short_kernel_name("(other kernels)", 64), "(other kernels)");
}

class Binaries : public Scratch {
 protected:
  std::string compile(std::vector<std::string> flags) {
    write("k.cu", R"(#include <cstdio>
      __device__ int counter; __constant__ int* weight;
      __device__ __noinline__ void say(int i) { printf("%d", i); }
      extern "C" __global__ void quiet(int* p) { *p = counter++ + *weight; }
      extern "C" __global__ void loud(int* p) { say(*p); }
      extern "C" __global__ void heap(void** p) { *p = malloc(4); })");
    flags.insert(flags.begin(), {Toolkit::find().nvcc, "k.cu", "-o", "k.out"});
    const Ran ran = run_command(flags, {folder()});
    EXPECT_EQ(ran.status, 0) << ran;
    return read_file(folder() / "k.out");
  }
};

TEST_F(Binaries, GiveTheCodeThatTheDriverWouldRunAndItsVariables) {
  for (const char* compression : {"-compress-mode=none", "-compress-mode=speed", "-compress-mode=size"}) {
    const std::string image =
        compile({"-fatbin", "-Xfatbin=-compress-all", compression,
                 "-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90,code=sm_90"});
    const std::vector<std::string_view> images = images_at(image.data());
    const GpuCode hopper = code_for(images, 90);
    EXPECT_EQ(hopper.ptx, "") << "the PTX of another architecture proves nothing of this code";
    EXPECT_THAT(hopper.kernels(), testing::UnorderedElementsAre("quiet", "loud", "heap")) << compression;
    EXPECT_THAT(hopper.variables_of("quiet"), testing::UnorderedElementsAre("counter", "weight"));
    EXPECT_THAT(code_for(images, 86).variables_of("heap"), IsEmpty());
    EXPECT_EQ(code_for(images, 120).cubin, "");
    EXPECT_THAT(code_for(images, 120).ptx, mentions(".target sm_80"));
    EXPECT_THAT(code_for(images, 75).kernels(), IsEmpty());
  }
}

TEST_F(Binaries, GiveOnlyThePtxThatTheirCubinWasCompiledFrom) {
  const auto ptx_with = [&](const char* machine_code) {
    const std::string image = compile({"-fatbin", machine_code, "-gencode=arch=compute_90,code=compute_90"});
    return code_for(images_at(image.data()), 90).ptx;
  };
  EXPECT_THAT(ptx_with("-gencode=arch=compute_90,code=sm_90"), mentions(".target sm_90"));
  EXPECT_EQ(ptx_with("-gencode=arch=compute_80,code=sm_90"), "");
}

TEST_F(Binaries, AFatBinaryWithNoCodeForTheGpuIsNamed) {
  const std::string image = compile(
      {"-fatbin", "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_100,code=compute_100"});
  EXPECT_THAT(targets_of(".version 8.0"), IsEmpty());
  EXPECT_THAT(no_code(h100.model, {targets_of(image), {{75, true}}}).text,
              mentions("built for sm_80, compute_100 and", "is sm_90", "-DCMAKE_CUDA_ARCHITECTURES=90"));
}

}  // namespace
}  // namespace autotune::test
