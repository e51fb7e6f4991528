// A generated header follows the macros and flags of the file that includes it.
#include "generate/header_fixture.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;

/// What `find` gives at n=4096, in a program that states the build of these flags.
std::string find_in_build(const fs::path& spec, const std::string& name, const Lines& build_flags) {
  const Ran ids = run_with({program_path(), "generate", "--spec", spec, "--build-id"}, build_flags, {});
  return run_helper("build:" + std::string(trim(ids.out)), name, {"4096"}, with_gpus({h100})).out;
}

TEST_F(Header, FollowsTheMacrosThatTheFileIsBuiltWith) {
  const fs::path spec =
      write_spec("tiled", R"json("macros": {"TILE": [2, 4, 8]}, "threads": ["ceil_div(n, TILE)"])json");
  const Winner fastest = winner({32}, 0, {{"TILE", 4}});
  store(spec, h100, {at({{"n", 4096}}, {fastest, winner({64}, 0, {{"TILE", 2}})})}, fastest.config);
  generate(spec);
  EXPECT_EQ(run_autotune({"generate", "--spec", spec, "--defines"}).out, "-DTILE=4\n");

  for (const auto& [flag, expected] : {std::pair("-DTILE=4", "32x1x1 32x1x1 0 exact"),
                                       {"-DTILE=2", "32x1x1 64x1x1 0 exact"},
                                       {"-DTILE=1", "16x1x1 256x1x1 0 baseline"},
                                       {"-UTILE", "8x1x1 256x1x1 0 baseline"}}) {
    build("return answer(tuned::tiled(s[0]));", {flag});
    EXPECT_THAT(ask(h100, {"4096"}), ElementsAre(expected)) << flag;
  }
}

TEST_F(Header, TakesTheSourcesDefaultForAMacroThatIsNotDefined) {
  const auto generate_with_default = [&](const std::string& value) {
    write("kernel.cu",
          "#ifndef TILE\n#define TILE " + value + "\n#endif\n__global__ void kernel(long n, float* y) {}\n");
    generate(write_spec("tiled", R"json("macros": {"TILE": [8, 2]}, "threads": ["ceil_div(n, TILE)"])json"));
  };
  generate_with_default("(2u)");
  build("return answer(tuned::tiled(s[0]));");
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("8x1x1 256x1x1 0 baseline"));

  generate_with_default("sizeof(short)");
  const Lines compile{
      "g++", "-std=c++17", "-E", "-I", source_root() / "tuner/include", folder() / "tuned/tiled.hpp"};
  EXPECT_THAT(run_with(compile, {}, {}).err, mentions("define TILE before including this header"));
  EXPECT_EQ(run_with(compile, {"-DTILE=2"}, {}).status, 0);

  write("kernel.cu", "__global__ void kernel(long n, float* y) {\n#if TILE\n*y = 1;\n#endif\n}\n");
  generate(folder() / "tiled.tune.json");
  EXPECT_THAT(run_with(compile, {}, {}).err, mentions("define TILE before including this header"));
}

TEST_F(Header, TheStatedBuildGivesFindTheProgramsMacros) {
  write("kernel.cu", "#ifndef TILE\n#define TILE 1\n#endif\n__global__ void kernel(long n, float* y) {}\n");
  const fs::path spec =
      write_spec("tiled", R"json("macros": {"TILE": [8, 2, 1]}, "threads": ["ceil_div(n, TILE)"])json");
  const Winner fastest = winner({32}, 0, {{"TILE", 2}});
  store(spec, h100, {at({{"n", 4096}}, {fastest, winner({64}, 0, {{"TILE", 8}})})}, fastest.config);
  const auto find_with = [&](const Lines& build_flags) { return find_in_build(spec, "tiled", build_flags); };
  const std::string header = "--macros-output=" + (folder() / "macros.h").string();
  EXPECT_EQ(find_with({header}), "64x1x1 32x1x1 0 exact\n");
  EXPECT_EQ(find_with({"-DTILE=2"}), "64x1x1 32x1x1 0 exact\n");
  EXPECT_EQ(find_with({header, "-DTILE=8"}), "8x1x1 64x1x1 0 exact\n");
  EXPECT_EQ(find_with({}), "16x1x1 256x1x1 0 baseline\n");
  EXPECT_THAT(find_with({"-DTILE=1+1"}), mentions("error:", "'TILE'", "plain number"));
}

TEST_F(Header, NeitherItNorFindGivesTheBaselinesBlockToAKernelThatAMacroTiesToAnother) {
  write("kernel.cu", R"(#ifndef BLOCK
    #define BLOCK 128
    #endif
    #ifndef STEP
    #define STEP (1 + 1)
    #endif
    __global__ void kernel(long n, float* y) { y[blockIdx.x * BLOCK + threadIdx.x] = STEP; })");
  const fs::path spec = write_spec("tied", R"("macros": {"BLOCK": [256, 128], "STEP": [2, 3]})");
  store(spec, h100, {at({{"n", 4096}}, {})});
  generate(spec);
  const Lines compile{"g++",
                      "-std=c++17",
                      "-fsyntax-only",
                      "-I",
                      source_root() / "tuner/include",
                      folder() / "tuned/tied.hpp"};
  EXPECT_THAT(run_with(compile, {}, {}).err, mentions("block follows BLOCK"));
  EXPECT_EQ(run_with(compile, {"-DBLOCK=256", "-DSTEP=3"}, {}).status, 0);
  EXPECT_THAT(find_in_build(spec, "tied", {}), mentions("error:", "block follows BLOCK"));
  EXPECT_EQ(find_in_build(spec, "tied", {"-DBLOCK=256"}), "16x1x1 256x1x1 0 exact\n");
}

TEST_F(Header, FollowsAMacroWhoseValueIsAName) {
  const fs::path spec = write_spec("typed", R"("macros": {"REAL": ["float", "double"]})");
  const Winner fastest = winner({32}, 0, {with_cpp_name("REAL", "double")});
  store(spec, h100, {at({{"n", 4096}}, {fastest, winner({64}, 0, {with_cpp_name("REAL", "float")})})},
        fastest.config);
  generate(spec);
  EXPECT_EQ(run_autotune({"generate", "--spec", spec, "--defines"}).out, "-DREAL=double\n");
  for (const auto& [flag, expected] : {std::pair("-DREAL=double", "128x1x1 32x1x1 0 exact"),
                                       {"-DREAL=float", "64x1x1 64x1x1 0 exact"},
                                       {"-DREAL=long double", "16x1x1 256x1x1 0 baseline"},
                                       {"-UREAL", "16x1x1 256x1x1 0 baseline"}}) {
    build("return answer(tuned::typed(s[0]));", {flag});
    EXPECT_THAT(ask(h100, {"4096"}), ElementsAre(expected)) << flag;
  }
}

TEST_F(Header, ServesARegisterLimitOnlyToABuildThatHasIt) {
  const fs::path spec = write_spec("tight", R"("max_registers": [0, 32])");
  Winner fastest = winner({1024});
  fastest.config.max_registers = 32;
  store(spec, h100, {at({{"n", 4096}}, {fastest, winner({64})})}, fastest.config);
  generate(spec);
  EXPECT_EQ(run_autotune({"generate", "--spec", spec, "--defines"}).out,
            "-DAUTOTUNE_MAX_REGISTERS_tight=32 --maxrregcount=32\n");
  build("return answer(tuned::tight(s[0]));");
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("64x1x1 64x1x1 0 exact"));
  build("return answer(tuned::tight(s[0]));", {"-DAUTOTUNE_MAX_REGISTERS_tight=32"});
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("4x1x1 1024x1x1 0 exact"));
}

TEST_F(Header, GivesTheBaselineToADeviceDebugBuild) {
  const fs::path spec = write_spec("wide", "");
  store(spec, h100, {at(4096, winner({1024}))});
  generate(spec);
  build("return answer(tuned::wide(s[0]));", {},
        {compilers.toolkit.nvcc, "-G", "-x", "cu", "-Werror", "all-warnings"});
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("16x1x1 256x1x1 0 baseline"));
}

}  // namespace
}  // namespace autotune::test
