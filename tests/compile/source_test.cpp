// Source as people write it.
#include "compile/compiling.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using Source = Compiling;

TEST_F(Source, NvrtcTakesAPlainKernel) {
  compiler = Compiler::nvrtc;
  source(R"(
    #include <cuda_runtime.h>
    #include <cassert>
    #include <cstdint>
    #include <stdio.h>
    __global__ void saxpy(std::int64_t n, float a, const float* __restrict__ x, float* y) {
      const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
      assert(n > 0);
      if (i < n) y[i] += a * x[i];
    })");
  const Compiled compiled = build("saxpy");
  EXPECT_EQ(compiled.kernel.entry, "_Z5saxpylfPKfPf");
  EXPECT_THAT(compiled.kernel.parameter_types, ElementsAre("long", "float", "float const*", "float*"));
  EXPECT_THAT(compiled.kernel.parameter_bytes, ElementsAre(8, 4, 8, 8));
  EXPECT_THAT(compiled.cubin, testing::StartsWith("\177ELF"));
}

TEST_F(Source, NvccTakesAWholeProgram) {
  source(R"(
    #include <iostream>
    #include <thrust/device_ptr.h>
    __global__ void twice(thrust::device_ptr<float> y) { y.get()[threadIdx.x] *= 2; }
    int main() {
      twice<<<1, 32>>>(thrust::device_ptr<float>());
      std::cout << "done\n";
    })");
  const Compiled compiled = build("twice");
  EXPECT_THAT(compiled.kernel.parameter_bytes, ElementsAre(8));
}

TEST_F(Source, MayIncludeItsOwnGeneratedHeader) {
  source(R"(
    #include <tuned/scale.hpp>
    template <int N> __global__ void scale(int n, float* y) { y[n] *= N; }
    void launch(int n, float* y) {
      auto c = tuned::scale(n);
      scale<1><<<c.grid, c.block, c.shared_bytes>>>(n, y);
      c.launch(scale<1>, nullptr, n, y);
      tuned::scale.on(0)(n, [&](auto k) { scale<k.ITEMS><<<k.grid, k.block>>>(n, y); });
    })");
  EXPECT_EQ(build("scale<4>").kernel.entry, "_Z5scaleILi4EEviPf");
}

TEST_F(Source, ParametersAndTheBlockAreSubstitutedIntoTheName) {
  source("template <int ITEMS, int BLOCK> __global__ void k(int* y) { *y = ITEMS * BLOCK; }");
  spec.rule.params = {"ITEMS"};
  EXPECT_EQ(build("k<ITEMS, block_x>", {.block = {64}, .params = {{"ITEMS", 3}}}).kernel.entry,
            "_Z1kILi3ELi64EEvPi");
}

TEST_F(Source, ATunedMacroChangesTheCode) {
  source("#ifndef TILE\n#define TILE 8\n#endif\n__global__ void k(int* y) { *y = TILE; }");
  spec.rule.macros = {"TILE", "UNUSED"};
  const auto code = [&](int tile, int unused) {
    return build("k", {.params = {{"TILE", tile}, {"UNUSED", unused}}}).kernel.code_hash;
  };
  EXPECT_NE(code(16, 0), code(32, 0));
  EXPECT_EQ(code(16, 0), code(16, 1));
}

TEST_F(Source, ATunedMacroThatTheFileSetsShowsTheGuardToAdd) {
  source("// tiles\n#define TILE 32\n__global__ void k(int* y) { *y = TILE; }");
  spec.rule.macros = {"TILE"};
  EXPECT_THAT([&] { return build("k"); },
              fails_with<BadInput>("kernel.cu:2", "#ifndef TILE\n  #define TILE 32\n  #endif"));
}

TEST_F(Source, AMissingFileIsNamed) {
  spec.source = folder() / "absent.cu";
  EXPECT_THAT([&] { return build("k"); }, fails_with<BadInput>("absent.cu", "No such file"));
}

TEST_F(Source, ASyntaxErrorHasTheCompilersFileAndLine) {
  write("detail.cuh", "\n\n__device__ int f() { return 1 }\n");
  source("#include \"detail.cuh\"\n__global__ void k() {}");
  EXPECT_THAT([&] { return build("k"); }, fails_with<BadInput>("detail.cuh(3)", "expected a \";\""));
}

TEST_F(Source, AnArchitectureThatTheToolkitLacksIsNotTheSourcesFault) {
  source("__global__ void k() {}");
  gpu.compute_capability = 30;
  EXPECT_THAT([&] { return build("k"); }, fails_with<Unavailable>(toolkit().name(), "CUDA_HOME"));
}

TEST_F(Source, AKernelsNameMayHoldAWordForATypeThatTheFileDefines) {
  source("struct half { short bits; };\n__global__ void halfway(half* y) { y->bits = 1; }");
  EXPECT_THAT(build("halfway").kernel.parameter_types, ElementsAre("half*"));
}

using Naming = Compiling;

TEST_F(Naming, AMisspeltKernelGetsTheNearestName) {
  source("__global__ void saxpy(float*) {}\n__global__ void reduce(float*) {}");
  EXPECT_THAT([&] { return build("saxpi"); }, fails_with<BadInput>("no kernel 'saxpi'", "mean 'saxpy'"));
}

TEST_F(Naming, OverloadsAreListedInAFormThatPicksOne) {
  source("__global__ void add(float* y, int n) {}\n__global__ void add(const double* __restrict__ y) {}");
  EXPECT_THAT([&] { return build("add"); },
              fails_with<BadInput>("overloaded", "add(float*, int)", "add(const double*)"));
  EXPECT_EQ(build("add(float*, int)").kernel.entry, "_Z3addPfi");
  EXPECT_EQ(build("add(const double*)").kernel.entry, "_Z3addPKd");
}

TEST_F(Naming, ATemplateAsksForItsArguments) {
  source("template <class T> __global__ void scale(T*) {}");
  EXPECT_THAT([&] { return build("scale"); }, fails_with<BadInput>("is a template", "scale<float>"));
}

TEST_F(Naming, ATemplatesExampleHasEachArgumentThatItNeeds) {
  source(R"(
    template <int ITEMS> __global__ void one(float*) {}
    template <typename T, unsigned int ITEMS, bool WIDE = (1 > 0)> __global__ void two(T*) {})");
  EXPECT_THAT([&] { return build("one"); }, fails_with<BadInput>("as in one<ITEMS>", "\"params\""));
  EXPECT_THAT([&] { return build("one<float>"); }, fails_with<BadInput>("as in one<ITEMS>"));
  EXPECT_THAT([&] { return build("two<float>"); }, fails_with<BadInput>("as in two<float, ITEMS>"));
  EXPECT_THAT([&] { return build("two<flaot, 2>"); }, fails_with<BadInput>("\"flaot\" is undefined"));
}

TEST_F(Naming, OnlyAKernelThatIsDefinedWillDo) {
  source("__device__ void helper(float* y) { *y = 1; }\n__global__ void elsewhere(float*);");
  EXPECT_THAT([&] { return build("helper"); }, fails_with<BadInput>("helper", "__global__"));
  EXPECT_THAT([&] { return build("elsewhere"); }, fails_with<BadInput>("elsewhere"));
}

using Compilers = EitherCompiler;
INSTANTIATE_TEST_SUITE_P(Both, Compilers, both_compilers(), compiler_name);

TEST_P(Compilers, FindAKernelByItsCppName) {
  source(R"(
    namespace a::b { template <class T, int N> __global__ void add(T* y) { y[N] = y[0]; } }
    static __global__ void local(int* y) { *y = 1; }
    namespace { __global__ void hidden(short* y) { *y = 2; } }
    extern "C" __global__ void plain(char* y, bool b) { *y = b; })");
  const Compiled add = build("a::b::add<half, 2>");
  EXPECT_THAT(add.kernel.parameter_types, ElementsAre("__half*"));
  EXPECT_THAT(build("local").kernel.parameter_types, ElementsAre("int*"));
  EXPECT_THAT(build("hidden").kernel.parameter_types, ElementsAre("short*"));
  const KernelInfo plain = build("plain").kernel;
  EXPECT_EQ(plain.entry, "plain");
  EXPECT_THAT(plain.parameter_types, ElementsAre("char*", "bool"));
  EXPECT_THAT(plain.parameter_bytes, ElementsAre(8, 1));
}

TEST_P(Compilers, TakePathsAndDefinitionsWithAnyPunctuation) {
  spec.options.include_dirs = {write("a b, c$d (e)/one.cuh", "#define ONE 1\n").parent_path(),
                               write("with space/two.cuh", "#define TWO 2\n").parent_path()};
  spec.options.defines = {"PAIR=1,2", "TEXT=\"a b\"", "SUM(a,b)=((a)+(b))", "TYPE=unsigned char", "BARE"};
  spec.source = write("it's here/my kernel.cu", R"(
    #include <one.cuh>
    #include <two.cuh>
    constexpr int pair[] = {PAIR};
    static_assert(pair[1] == TWO && sizeof(TEXT) == 4 && SUM(ONE, BARE) == 2, "");
    __global__ void k(TYPE* y) { *y = 1; })");
  const Compiled compiled = build("k");
  EXPECT_THAT(compiled.kernel.parameter_types, ElementsAre("unsigned char*"));
}

TEST_P(Compilers, TakeTheOldestStandards) {
  source("__global__ void k(float* y) { *y = 1; }");
  for (const char* standard : {"-std=c++03", "-std=c++11"}) {
    spec.options.flags.emplace_back(standard);
    EXPECT_THAT(build("k").kernel.parameter_types, ElementsAre("float*")) << standard;
  }
}

TEST_P(Compilers, TakeEveryDeviceFlag) {
  source("#if __cplusplus < 202002L\n#error old\n#endif\n__global__ void k(float* y) { *y = sinf(*y); }");
  spec.options.flags.insert(spec.options.flags.end(),
                            {"-std=c++20", "--use_fast_math", "-ftz=true", "-fmad=false", "-prec-div=false",
                             "-prec-sqrt", "false", "-Xptxas", "-O2,-dlcm=cg", "-maxrregcount", "32", "-O3",
                             "--expt-relaxed-constexpr", "-lineinfo", "-Xcompiler", "-fPIC"});
  const Compiled compiled = build("k");
  EXPECT_EQ(compiled.kernel.resources.local_bytes, 0) << "the slow sinf needs a stack";
}

}  // namespace
}  // namespace autotune::test
