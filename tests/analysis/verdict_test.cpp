// The verdicts on kernels as people write them.
#include "analysis/compiled_kernel.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using Verdict = CompiledKernel;
using testing::ElementsAre;

TEST_F(Verdict, AKernelThatSeesOnlyItsGlobalIndexIsFreeOfItsBlock) {
  for (const char* body : {
           "if (i < n) y[i] = 2 * y[i] + sinf(n);",
           "for (int j = i; j < n; j += gridDim.x * blockDim.x) y[j] += 1;",
           "size_t j = (size_t)blockIdx.x * blockDim.x + threadIdx.x; if (j < n) y[j] = j;",
           "for (size_t j = i; j < n; j += (size_t)gridDim.x * blockDim.x) atomicAdd(y, j);",
           "int j = blockIdx.y * blockDim.y + threadIdx.y; if (i < n && j < n) y[j * n + i] = 1;",
           "int j = 4 * blockIdx.x * blockDim.x + 4 * threadIdx.x; if (j < n) *(float4*)(y + j) = {};",
           "float s = 0; for (int j = 0; j < n; ++j) s += y[j] * i; y[i] = s;",
           "float own[8]; for (int j = 0; j < n; ++j) own[j % 8] = i; y[i] = own[n % 8];",
           "if (i == 0) printf(\"%d\", n);",
       }) {
    const BlockAnalysis blocks = analyze(body);
    EXPECT_EQ(blocks.freedom, BlockFreedom::any) << body << '\n' << blocks.reason;
  }
}

TEST_F(Verdict, AnyOtherSightOfTheLaunchIsNotProved) {
  for (const char* body : {
           "y[i] = threadIdx.x;",
           "y[i] = blockDim.x;",
           "y[i] = gridDim.x;",
           "y[blockIdx.x] = i;",
           "if (threadIdx.x == 0) y[i] = 1;",
           "y[i] = threadIdx.y;",
           "y[i + blockDim.x] = 1;",
           "y[blockIdx.x * blockDim.y + threadIdx.x] = 1;",
           "y[2 * blockIdx.x * blockDim.x + threadIdx.x] = 1;",
           "y[blockIdx.x + gridDim.x * threadIdx.x] = 1;",
           "y[(unsigned char)(blockIdx.x * blockDim.x) + threadIdx.x] = 1;",
           "y[(float)(blockIdx.x * blockDim.x) + threadIdx.x > n] = 1;",
           "int j = n > 7 ? threadIdx.x : 0; y[blockIdx.x * blockDim.x + j] = 1;",
           "int j = i; for (int t = 0; t < n; ++t, j += blockDim.x) y[j] = 1;",
           "for (int j = i; j < n; j += gridDim.x * 256) y[j] = 1;",
           "volatile int hidden[2] = {(int)threadIdx.x, i}; y[i] = hidden[n & 1];",
           "y[i] = 1; __syncthreads(); y[i ^ 1] += 1;",
           "y[i] = __activemask();",
           "y[i] = clock();",
           "unsigned sm; asm(\"mov.u32 %0, %%smid;\" : \"=r\"(sm)); y[i] = sm;",
           "__shared__ float s; atomicAdd(&s, 1); y[i] = s;",
       }) {
    EXPECT_NE(analyze(body).freedom, BlockFreedom::any) << body;
  }
}

TEST_F(Verdict, ValuesAreFollowedThroughCalls) {
  const std::string functions = R"(
    __device__ __noinline__ int first_of_block() { return blockIdx.x * blockDim.x; }
    __device__ __noinline__ void put(float* y, int at) { y[at] = 1; }
    __device__ __noinline__ float peek() { return threadIdx.x; }
    __device__ float (*volatile pointer)() = peek;)";
  EXPECT_EQ(analyze("put(y, first_of_block() + threadIdx.x);", functions).freedom, BlockFreedom::any);
  for (const char* body : {"put(y, first_of_block());", "y[i] = peek();", "put(y, i); put(y, threadIdx.x);",
                           "y[i] = pointer();"})
    EXPECT_EQ(analyze(body, functions).freedom, BlockFreedom::tested) << body;
}

TEST_F(Verdict, ADebugBuildNeverProvesMore) {
  EXPECT_NE(analysis::analyze_blocks(decode(kernel("y[i] = threadIdx.x;"), true)).freedom, BlockFreedom::any);
}

TEST_F(Verdict, LanesThatWorkTogetherAreFreeOfWholeWarps) {
  const std::string sum = "float v = y[i]; for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);";
  const BlockAnalysis by_warp = analyze(sum + "if (threadIdx.x % 32 == 0) atomicAdd(y, v);");
  EXPECT_EQ(by_warp.freedom, BlockFreedom::tested);
  EXPECT_TRUE(by_warp.proves({96}, {256}));
  EXPECT_FALSE(by_warp.proves({48}, {256}));
  EXPECT_FALSE(by_warp.proves({32, 2}, {256}));
  EXPECT_FALSE(analyze(sum + "if (threadIdx.x % 64 == 0) atomicAdd(y, v);").is_free_of_whole_warps);
  EXPECT_FALSE(analyze(sum + "if (threadIdx.x == 0) atomicAdd(y, v);").is_free_of_whole_warps);
}

TEST_F(Verdict, AConstantInPlaceOfBlockDimIsATie) {
  const BlockAnalysis line = analyze("int j = blockIdx.x * 192 + threadIdx.x; if (j < n) y[j] += 1;");
  EXPECT_EQ(line.freedom, BlockFreedom::fixed);
  EXPECT_THAT(line.tied_sides, ElementsAre(192, 0, 0));
  EXPECT_THAT(
      analyze("y[(blockIdx.y * 8 + threadIdx.y) * n + blockIdx.x * 32 + threadIdx.x] = 1;").tied_sides,
      ElementsAre(32, 8, 0));
  EXPECT_THAT(
      analyze("for (int j = 0; j < 4; ++j) y[blockIdx.x * 512 + j * 128 + threadIdx.x] = 1;").tied_sides,
      ElementsAre(128, 0, 0));
}

TEST_F(Verdict, ATileThatTheBlockLoopsOverIsNoTie) {
  EXPECT_EQ(
      analyze("for (int j = threadIdx.x; j < 512; j += blockDim.x) y[blockIdx.x * 512 + j] = 1;").freedom,
      BlockFreedom::tested);
}

TEST_F(Verdict, AStaticSharedArrayLimitsTheBlock) {
  const BlockAnalysis by_thread =
      analyze("__shared__ float tile[128]; tile[threadIdx.x] = y[i]; __syncthreads(); y[i] = tile[n];");
  EXPECT_EQ(by_thread.freedom, BlockFreedom::fixed);
  EXPECT_THAT(by_thread.reason, mentions("'tile'", "128"));
  EXPECT_EQ(analyze("__shared__ float s[8]; if (threadIdx.x % 32 == 0) s[threadIdx.x / 32] = i; "
                    "__syncthreads(); y[i] = s[n];")
                .longest_sides[0],
            256);
  EXPECT_EQ(
      analyze("__shared__ float s[8]; if (threadIdx.x < 8) s[threadIdx.x] = i; __syncthreads(); y[i] = s[n];")
          .freedom,
      BlockFreedom::tested);
}

TEST_F(Verdict, AnAxisThatIsOnlyFoldedIntoXIsNotInUse) {
  const std::string rank = "(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x";
  EXPECT_EQ(analyze("y[blockIdx.x * blockDim.x * blockDim.y * blockDim.z + " + rank + "] = 1;").thread_rank,
            1);
  EXPECT_EQ(analyze("y[(blockIdx.y * blockDim.y + threadIdx.y) * n + i] = 1;").thread_rank, 2);
}

}  // namespace
}  // namespace autotune::test
