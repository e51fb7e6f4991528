#include "analysis/elf.hpp"
#include "compile/compiling.hpp"
#include "core/architectures.hpp"
#include "engine/bounds_search.hpp"
#include "helpers/hungry_kernel.hpp"

namespace autotune::test {
namespace {

using Bounds = Compiling;

TEST_F(Bounds, OnThePtxTheyReplaceTheKernelsOwnAndLimitItsRegisters) {
  source(hungry_kernel("__launch_bounds__(512, 1)"));
  const Compiled own = build("k");
  EXPECT_EQ(own.kernel.bounds, (LaunchBounds{512, 1}));
  const Compiled tight = unit().recompile_with_bounds(pool, own, {256, 8}, target()).get();
  ASSERT_EQ(tight.error, "");
  EXPECT_EQ(tight.kernel.bounds, (LaunchBounds{256, 8}));
  EXPECT_EQ(tight.kernel.resources.registers, 32);
  EXPECT_GT(own.kernel.resources.registers, 32);
  if (toolkit().major() < 13) return;
  const Compiled spilling = unit().recompile_with_bounds(pool, own, {256, 8, true}, target()).get();
  EXPECT_GT(spilling.kernel.resources.static_shared_bytes, 0) << spilling.error;
}

TEST_F(Bounds, GoOnThePtxOfEitherCompilerAndLeaveASmallKernelAsItIs) {
  source(R"(template <int MODE> __global__ void k(int n, const float* x, float* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = 2 * x[i]; })");
  for (const Compiler each : {Compiler::nvcc, Compiler::nvrtc}) {
    compiler = each;
    const Compiled own = build("k<3>");
    const Compiled bounded = unit().recompile_with_bounds(pool, own, {256, 1}, target()).get();
    EXPECT_EQ(bounded.error, "");
    EXPECT_EQ(bounded.kernel.instructions_hash, own.kernel.instructions_hash);
  }
}

TEST_F(Bounds, ACopyOfTheKernelLeavesOutTheArraysOfOtherKernels) {
  source(
      "__device__ float own[5000], other[1 << 28], given[2000] = {1};\n"
      "__global__ void fill(int i) { other[i] = given[i]; }\n" +
      hungry_kernel("", "y[i] += own[i];"));
  const Compiled copy = unit().recompile_with_bounds(pool, build("k"), {256, 8}, target()).get();
  ASSERT_EQ(copy.error, "");
  EXPECT_THAT(Elf(copy.cubin).section(".nv.global").sh_size,
              testing::AllOf(testing::Ge(20'000), testing::Lt(21'000)));
}

TEST_F(Bounds, AreTriedWhereOccupancyChangesAndNeverLooserThanTheAuthors) {
  const Gpu h100 = describe_gpu("h100");
  const auto blocks = [&](const KernelInfo& kernel, int max_threads) {
    std::vector<int> all;
    for (const LaunchBounds& bounds : bounds_worth_trying(h100, kernel, max_threads, 0))
      all.push_back(bounds.min_blocks);
    return all;
  };
  EXPECT_THAT(blocks({.resources = {32}}, 256), testing::ElementsAre(1, 5, 6, 8));
  EXPECT_THAT(blocks({.resources = {64}, .bounds = {256, 4}}, 256), testing::ElementsAre(4, 5, 6));
  EXPECT_THAT(blocks({.resources = {64}, .bounds = {256, 0}}, 512), testing::IsEmpty());
  EXPECT_THAT(blocks({.resources = {64}, .limits_registers = true}, 256), testing::IsEmpty());
}

TEST_F(Bounds, TheCodeSaysWhetherAKernelCanBeCopiedAndWhetherItMayWait) {
  const auto of = [&](const std::string& before, const std::string& body) {
    return inspect(before + "\n__global__ void k(float* y, float (**f)(float)) {" + body + '}');
  };
  const std::string twice = "__device__ __noinline__ float twice(float x) { return 2 * x; }";
  EXPECT_TRUE(of(twice, "*y = twice(sinf(*y));").is_self_contained);
  EXPECT_FALSE(of(twice, "*f = twice;").is_self_contained);
  EXPECT_FALSE(of("", "*y = (*f)(*y);").is_self_contained);
  EXPECT_FALSE(of("__constant__ float gain = 2;", "*y *= gain;").is_self_contained);
  EXPECT_FALSE(of("", "static int calls; *y = ++calls;").is_self_contained);
  EXPECT_FALSE(of("", "*y += 1;").may_wait);
  EXPECT_TRUE(of("", "while (*(volatile float*)y == 0);").may_wait);
  EXPECT_TRUE(of("", "while (atomicAdd(y, 0) == 0);").may_wait);
  EXPECT_FALSE(of("", "atomicAdd(y, 1);").may_wait);
  EXPECT_TRUE(loses_needed_residency({.may_wait = true}, {.fraction = 0.5}, {.fraction = 1}));
}

}  // namespace
}  // namespace autotune::test
