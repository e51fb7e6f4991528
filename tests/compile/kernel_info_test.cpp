// What is read from PTX and cubins.
#include "compile/compiling.hpp"
#include "compile/cubin.hpp"
#include "compile/ptx.hpp"
#include "helpers/program.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using Reading = Compiling;

TEST_F(Reading, ParametersOfEveryShape) {
  const KernelInfo kernel = inspect(R"(
    template <class, int> struct Tile { double a; char b; };
    struct Empty {};
    enum class Mode : short { a };
    __global__ void k(const __grid_constant__ Tile<float, 2> t, float4 v, Empty, Mode m, int (*rows)[4],
                      int (*f)(int, int)) { rows[0][0] = t.b + v.x + int(m); })");
  EXPECT_THAT(kernel.parameter_types,
              ElementsAre("Tile<float, 2>", "float4", "Empty", "Mode", "int (*) [4]", "int (*)(int, int)"));
  EXPECT_THAT(kernel.parameter_bytes, ElementsAre(16, 16, 1, 2, 8, 8));
}

TEST_F(Reading, NoParameters) {
  const KernelInfo kernel = inspect("__global__ void k() {}");
  EXPECT_THAT(kernel.parameter_types, IsEmpty());
  EXPECT_THAT(kernel.parameter_bytes, IsEmpty());
}

TEST_F(Reading, AKernelThatIgnoresItsBlockIndex) {
  const KernelInfo kernel = inspect(R"(
    __global__ void other(int* y) { y[blockIdx.z] = gridDim.x; printf("x"); }
    __global__ void k(int* y) { y[threadIdx.x] = 1; })");
  EXPECT_EQ(kernel.blocks.thread_rank, 1);
  EXPECT_EQ(kernel.blocks.block_rank, 0);
  EXPECT_FALSE(kernel.blocks.reads_grid_size || kernel.prints || kernel.syncs_grid ||
               kernel.uses_dynamic_shared);
}

TEST_F(Reading, LaunchBoundsAndClusters) {
  const Resources resources =
      inspect("__global__ void __launch_bounds__(128, 2) __cluster_dims__(4, 2, 1) k() {}").resources;
  EXPECT_EQ(resources.max_threads, 128);
  EXPECT_EQ(resources.cluster, (Dims{4, 2, 1}));
}

TEST_F(Reading, AGridWideBarrier) {
  const std::string start =
      "#include <cooperative_groups.h>\n__global__ void k(int* y) { cooperative_groups::";
  EXPECT_TRUE(inspect(start + "this_grid().sync(); }").syncs_grid);
  EXPECT_FALSE(
      inspect(start + "grid_group g = cooperative_groups::this_grid(); *y = g.size(); }").syncs_grid);
}

TEST_F(Reading, ARegisterLimitIsKept) {
  source(R"(__global__ void k(volatile float* y) {
    float v[60];
    #pragma unroll
    for (int i = 0; i < 60; ++i) v[i] = y[i];
    #pragma unroll
    for (int i = 0; i < 60; ++i) y[i] = v[59 - i];
  })");
  EXPECT_GT(build("k").kernel.resources.registers, 60);
  const Resources limited = build("k", {.max_registers = 32}).kernel.resources;
  EXPECT_EQ(limited.registers, 32);
  EXPECT_GT(limited.local_bytes, 0);
}

TEST_F(Reading, ACubinThatIsCutShortIsRefused) {
  source("__global__ void k(int* y) { *y = 1; }");
  Compiled compiled = build("k");
  for (std::size_t size = 0; size < compiled.cubin.size() / 2; size += 61) {
    EXPECT_THROW(read_cubin(compiled.cubin.substr(0, size), compiled.kernel), BadInput) << size;
  }
}

constexpr std::string_view busy_kernel = R"(
  namespace filter { __constant__ float weights[3][3]; }
  __constant__ int table[2] = {1, 2};
  __device__ double x;
  static __device__ int counter;
  __device__ int unused[100];
  __device__ __noinline__ float weigh(int i) { return filter::weights[i][threadIdx.y] + gridDim.x; }
  __global__ void k(float* y, int i) {
    extern __shared__ float dynamic[];
    __shared__ float fixed[250];
    fixed[i] = dynamic[i] + sinf(weigh(i)) + table[i] + x + counter++;
    __syncthreads();
    y[blockIdx.z] = fixed[threadIdx.x];
    if (i < 0) printf("negative\n");
  })";

void expect_busy(const KernelInfo& kernel) {
  EXPECT_EQ(kernel.blocks.thread_rank, 2);
  EXPECT_EQ(kernel.blocks.block_rank, 3);
  EXPECT_TRUE(kernel.blocks.reads_grid_size && kernel.uses_dynamic_shared && kernel.prints);
  EXPECT_THAT(kernel.symbols,
              testing::UnorderedElementsAre(
                  FieldsAre("filter::weights", "_ZN6filter7weightsE", 36, true, false),
                  FieldsAre("table", "table", 8, true, true), FieldsAre("x", "x", 8, false, false),
                  FieldsAre("counter", testing::_, 4, false, false)));
}

using Output = EitherCompiler;
INSTANTIATE_TEST_SUITE_P(Both, Output, both_compilers(), compiler_name);

TEST_P(Output, ShowsWhatAKernelAndItsCalleesUse) { expect_busy(inspect(busy_kernel)); }

TEST_P(Output, ShowsTheSameInADebugBuild) {
  spec.options.flags.emplace_back("-G");
  expect_busy(inspect(busy_kernel));
}

class Architecture : public Compiling, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, Architecture,
                         testing::Values("sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"),
                         compiler_name);

TEST_P(Architecture, ResourcesAreWhatPtxasReports) {
  gpu.compute_capability = std::stoi(GetParam().substr(3));
  source(R"(
    __global__ void other(int* y) { __shared__ int s[7]; s[*y] = 1; *y = s[1]; }
    __global__ void k(float* y, int i) {
      __shared__ float shared[250];
      volatile float local[40];
      local[i] = shared[i] = y[i];
      asm volatile("bar.sync 2;");
      y[i] = shared[threadIdx.x] + local[threadIdx.x];
    })");
  const Binary binary = compile_with_nvrtc({toolkit(), {spec.source}, "k", target()});
  KernelInfo kernel = read_ptx(binary.ptx);
  read_cubin(binary.cubin, kernel);
  write("kernel.ptx", binary.ptx.substr(0, binary.ptx.find('\0')));
  const Ran ptxas = run_command({fs::path(toolkit().nvcc).replace_filename("ptxas"), "-v", "--entry",
                                 kernel.entry, "-arch=" + GetParam(), "kernel.ptx"},
                                {folder()});
  const Resources& found = kernel.resources;
  EXPECT_THAT(ptxas.err + ptxas.out, mentions(fmt::format("Used {} registers", found.registers),
                                              fmt::format("used {} barriers", found.barriers),
                                              fmt::format(" {} bytes smem", found.static_shared_bytes),
                                              fmt::format(" {} bytes stack frame", found.local_bytes)));
  EXPECT_THAT(kernel.parameter_bytes, ElementsAre(8, 4));
}

}  // namespace
}  // namespace autotune::test
