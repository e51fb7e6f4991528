// Source as people write it, as far as that needs no GPU.
#include <fmt/format.h>

#include "cli/cli.hpp"

namespace autotune::test {
namespace {

using Source = Cli;

TEST_F(Source, AWholeProgramNeedsNoSpec) {
  write("main.cu", "#include <iostream>\nnamespace {\n" + kernel() + R"(}
int main() {
  float* y;
  cudaMallocManaged(&y, 4);
  k<<<1, 256>>>(1, y);
  std::cout << cudaDeviceSynchronize();
})");
  EXPECT_EQ(json("--source main.cu --size 16M").at("results").at(0).at("baseline").at("grid").at(0), 65536);
}

TEST_F(Source, AMisspeltKernelGetsTheNearestNameAndASyntaxErrorItsLine) {
  write_kernel(kernel(), R"({"kernel": "kk"})");
  expect_error("--spec k.json", {"no kernel 'kk'", "'k'"});
  write_kernel(kernel("1 +"));
  expect_error("--spec k.json", {"k.cu(3)"});
}

TEST_F(Source, OverloadsAreListedWithHowToPickOne) {
  write_kernel(kernel() + "__global__ void k(int n, double* y) {}");
  expect_error("--spec k.json", {"k(int, float*)", "k(int, double*)"});
  EXPECT_EQ(run("--spec k.json --set 'kernel=k(int, float*)'").status, 0);
}

TEST_F(Source, AKernelForOneBlockIsToldToUseAGridOfOne) {
  write_kernel(
      "__global__ void k(int n, float* y) { for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = 1; }");
  expect_error("--spec k.json", {"ignores blockIdx", "\"grid\": [1]"});
  expect_error("--spec k.json --size 200", {"ignores blockIdx"});
  EXPECT_EQ(run("--spec k.json --set grid=[1]").status, 0);
  EXPECT_EQ(json("init k.cu").at("grid").dump(), "[1]");
}

TEST_F(Source, AConstantThatNothingFillsIsNamed) {
  write_kernel("__constant__ float weights[8];\n" + kernel("weights[i % 8]"));
  expect_error("--spec k.json", {"'weights'", "\"symbols\""});
  expect_error(R"(--spec k.json --set 'symbols={"name": "weights", "type": "float32", "count": 9}')",
               {"holds 8"});
  EXPECT_EQ(json("init k.cu").at("symbols").dump(), R"([{"name":"weights","type":"float32","count":8}])");
}

TEST_F(Source, AMacroMustBeADefaultAndChangeTheCode) {
  const std::string tile = R"({"macros": {"TILE": [16, 32]}})";
  write_kernel("#define TILE 32\n" + kernel("TILE"), tile);
  expect_error("--spec k.json", {"#ifndef TILE"});
  write_kernel("const int unused = TILE;\n" + kernel(), tile);
  expect_error("--spec k.json", {"TILE never changes the code"});
}

TEST_F(Source, OnlyADefinitionThatThePreprocessorTakesRedefinesAMacro) {
  const std::string tile = R"({"macros": {"TILE": [16, 32]}, "defines": {"TUNER": 1}})";
  for (const char* unused : {"#ifndef TUNER", "#if 0", "#ifdef TILE\n#else"}) {
    write_kernel(fmt::format("{}\n#define TILE 32\n#endif\n{}", unused, kernel("TILE")), tile);
    EXPECT_EQ(run("occupancy --spec k.json").status, 0) << unused;
  }
  for (const char* taken : {"#ifdef TUNER", "#ifdef TILE\n#undef TILE", "#ifdef __CUDA_ARCH__"}) {
    write_kernel(fmt::format("{}\n#define TILE 32\n#endif\n{}", taken, kernel("TILE")), tile);
    expect_error("--spec k.json", {"#ifndef TILE"});
  }
}

TEST_F(Source, AMacroMayMatterAtOnlyOneValueOfAnother) {
  write_kernel(kernel("(WIDTH == 32 ? PAD + 2 : WIDTH)"),
               R"({"macros": {"WIDTH": [16, 32, 64], "PAD": [0, 1]}})");
  const Ran ran = run("occupancy --spec k.json");
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_F(Source, BareCarriageReturnsEndLinesAndUtf16IsNamed) {
  std::string text = "// A comment ends with its line.\n" + kernel();
  std::ranges::replace(text, '\n', '\r');
  write("k.cu", text);
  const Ran ran = run("init k.cu");
  EXPECT_EQ(ran.status, 0) << ran;
  std::string wide;
  for (const char c : text) wide += {c, '\0'};
  for (const char* mark : {"", "\xff\xfe"}) {
    write("k.cu", mark + wide);
    expect_error("init k.cu", {"UTF-16", "save it as UTF-8"});
  }
}

TEST_F(Source, TypesAreTunedByNameAndANameIsNeverMoreThanThat) {
  const std::string source = "template <class T> __global__ void k(int n, float* y) { y[n] = T(*y); }";
  write_kernel(
      source,
      R"({"kernel": "k<T>", "params": {"T": ["short", "unsigned char"]}, "baseline": {"T": "unsigned char"}})");
  const Ran ran = run("occupancy --spec k.json --json");
  ASSERT_EQ(ran.status, 0) << ran;
  for (const auto& [members, message] :
       {std::pair(R"("params": {"T": ["int>; int x<1"]})", "is not the name of a type or a constant"),
        {R"("params": {"T": ["int", 4]})", "numbers or names"},
        {R"("params": {"T": ["int"]}, "baseline": {"T": 4})", "numbers or names"},
        {R"("params": {"T": ["int"]}, "where": ["T > 0"])", "an expression cannot use"},
        {R"("params": {"T": ["int"], "U": ["int"]})", "template arguments"},
        {R"("macros": {"T": ["unsigned char"]})", "one word"}}) {
    write_kernel(source, fmt::format(R"({{"kernel": "k<T>", {}}})", members));
    expect_error("--spec k.json", {message});
  }
}

TEST_F(Source, AnIncludeWhoseNameIsComputedIsPartOfTheBuild) {
  write_kernel(
      "#define QUOTE(x) #x\n#define PART(n) QUOTE(parts/n.h)\n#include PART(WHICH)\n"
      "#ifdef PLUGIN\n#include PLUGIN\n#endif\n"
      "__global__ void k(int n, float* y) {\n"
      "  __shared__ float s[COUNT];\n  s[n] = *y;\n  __syncthreads();\n  *y = s[threadIdx.x];\n}\n",
      R"({"macros": {"WHICH": ["small", "large"]}})");
  write("parts/large.h", "#define COUNT 900\n");
  std::set<std::string> ids;
  for (const int count : {100, 200}) {
    write("parts/small.h", fmt::format("#define COUNT {}\n", count));
    EXPECT_EQ(json("occupancy --spec k.json").at("static_shared_bytes"), 4 * count);
  }
  ids.insert(run("generate --spec k.json --build-id").out);
  write("parts/large.h", "#define COUNT 800\n");
  ids.insert(run("generate --spec k.json --build-id --depfile k.d").out);
  EXPECT_THAT(ids, testing::SizeIs(2));
  EXPECT_THAT(read_file(folder() / "k.d"), mentions("parts/small.h", "parts/large.h"));
  EXPECT_THAT(read_file(folder() / "k.d"), testing::Not(mentions("cuda_runtime.h")));
}

TEST_F(Source, AComputedIncludeCountsWhereverItLiesAndForEveryArchitecture) {
  write_kernel(
      "#include <sys/cdefs.h>\n#if __CUDA_ARCH__ < 800\n#error too old\n#elif __CUDA_ARCH__ < 900\n"
      "#include __STRING(ampere.h)\n#endif\n#include __STRING(system.h)\n" +
      kernel());
  write("ampere.h", "");
  write("real/system.h", "");
  fs::create_directory_symlink("real", folder() / "link");
  ASSERT_EQ(run("generate --spec k.json --depfile k.d --flag=-isystem=link "
                "--flag=-gencode=arch=compute_75,code=sm_75 "
                "--flag=-gencode=arch=compute_80,code=sm_80 --flag=-gencode=arch=compute_90,code=sm_90")
                .status,
            0);
  EXPECT_THAT(read_file(folder() / "k.d"), mentions("ampere.h", "system.h"));
  EXPECT_THAT(read_file(folder() / "k.d"), testing::Not(mentions("cdefs.h")));
}

TEST_F(Source, LaunchLimitsAreExplained) {
  write_kernel(kernel("1", "__launch_bounds__(128)"));
  const Json result = json("--spec k.json").at("results").at(0);
  EXPECT_EQ(result.at("baseline").at("block").at(0), 128);
  for (const Json& trial : result.at("trials"))
    EXPECT_EQ(trial.at("status"), trial.at("block").at(0) > 128 ? "unlaunchable" : "ok");
  EXPECT_EQ(json("lookup --spec k.json --size 1").at("block").at(0), 128);
  expect_error("--spec k.json --size 2147483649", {"argument 'n'", "int32"});
  expect_error("--spec k.json --arg y.value=4096 --arg y.type=uint64", {"argument 2", "host pointer"});
}

TEST_F(Source, AClusterIsReadFromTheKernel) {
  write_kernel(kernel("1", "__cluster_dims__(4, 1, 1)"));
  EXPECT_EQ(json("lookup --spec k.json --size 1025 --gpu h100").at("grid").at(0), 8);
}

TEST_F(Source, AKernelForOneArchitectureGetsAHeader) {
  write_kernel(
      R"(__global__ void __launch_bounds__(128) k(int n, float* y) {
    asm volatile("wgmma.fence.sync.aligned;");
    y[blockIdx.x * blockDim.x + threadIdx.x] = n;
  })",
      R"({"flags": ["-gencode", "arch=compute_90a,code=sm_90a", "-gencode", "arch=compute_80,code=compute_80"]})");
  const Ran ran = run("generate --spec k.json --output k.hpp");
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_F(Source, DefinesAndUndefinesKeepTheirOrder) {
  write_kernel("#ifdef BROKEN\n#error broken\n#endif\n" + kernel());
  EXPECT_EQ(run("occupancy --spec k.json -DBROKEN --flag=-UBROKEN").status, 0);
  EXPECT_EQ(run("occupancy --spec k.json --flag=-DBROKEN --flag=-UBROKEN -DOTHER").status, 0);
  expect_error("occupancy --spec k.json -DBROKEN", {"broken"});
}

TEST_F(Source, FlagsComeFromACompilationDatabase) {
  write("include dir/value.cuh", "");
  write_kernel("#include <value.cuh>\n" + kernel("VALUE"));
  const Json command{{"directory", folder().string()},
                     {"file", "k.cu"},
                     {"command", "nvcc '-Iinclude dir' -DVALUE=2 -c k.cu -o k.o"}};
  write("build/compile_commands.json", Json::array({command}).dump());
  EXPECT_EQ(run("occupancy --spec k.json --compile-commands build").status, 0);
  write("build/compile_commands.json", "[]");
  expect_error("occupancy --spec k.json --compile-commands build", {"no command that compiles", "-I and -D"});
}

}  // namespace
}  // namespace autotune::test
