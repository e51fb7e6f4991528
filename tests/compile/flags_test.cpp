#include "compile/flags.hpp"

#include "model/errors.hpp"
#include "support/matchers.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Flags flags_of(std::vector<std::string> arguments) { return Flags({std::move(arguments), {}, {}}); }

TEST(Flags, EverySpellingBecomesOne) {
  for (const Flags& flags : {flags_of({"-maxrregcount", "32", "-use_fast_math", "-Xptxas", "-O2,-dlcm=cg"}),
                             flags_of({"--maxrregcount=32", "--use_fast_math", "--ptxas-options=-O2",
                                       "-Xptxas=-dlcm=cg", "-use_fast_math"})}) {
    EXPECT_THAT(flags.device, ElementsAre("--maxrregcount=32", "--use_fast_math", "--ptxas-options=-O2",
                                          "--ptxas-options=-dlcm=cg"));
  }
}

TEST(Flags, WhatChangesNoDeviceCodeIsDropped) {
  EXPECT_THAT(flags_of({"-O3",          "-g",
                        "-lineinfo",    "-Xcompiler",
                        "-fPIC",        "-Xcompiler=-Wall",
                        "-Wall",        "-Werror",
                        "all-warnings", "-std=c++17",
                        "-Xptxas",      "-v,--warn-on-spills",
                        "-arch=sm_80",  "-lcuda",
                        "-L/opt/lib",   "--keep",
                        "--keep-dir",   "kept",
                        "-pthread",     "-march=native",
                        "-x",           "cu"})
                  .device,
              IsEmpty());
}

TEST(Flags, AnUnknownFlagIsTakenToChangeTheCode) {
  EXPECT_THAT(flags_of({"--restrict", "-Ofc", "max"}).device, ElementsAre("--restrict", "-Ofc", "max"));
}

TEST(Flags, TheLastStandardWins) {
  EXPECT_THAT(flags_of({"-std=c++14", "-std=c++20"}).device, ElementsAre("--std=c++20"));
  EXPECT_THAT(flags_of({"-std=c++20", "-std=c++17"}).device, IsEmpty());
}

TEST(Flags, StandardsBefore14AreRaisedToIt) {
  for (const char* old : {"-std=c++03", "-std=c++11"})
    EXPECT_THAT(flags_of({"-std=c++20", old}).device, ElementsAre("--std=c++14"));
}

TEST(Flags, DefinitionsAreSortedAndTheLastWins) {
  const Flags flags({{"-DB=2", "-D", "A", "-DGONE", "-UGONE", "--define-macro=C=x=y"}, {}, {"B=1", "Z"}});
  EXPECT_THAT(flags.defines, ElementsAre("A", "B=2", "C=x=y", "Z"));
}

TEST(Flags, ACommaPartsDefinitionsAsForNvcc) {
  EXPECT_THAT(
      flags_of({"-DA=1,B=2,C", R"(-DD=x\,y)", R"(-DE="a,b,c")", "-DF(a,b,c)=a", "-DG=P<int,int>"}).defines,
      ElementsAre("A=1", "B=2", "C", "D=x,y", R"(E="a,b,c")", "F(a,b,c)=a", "G=P<int,int>"));
}

TEST(Flags, TheHostCompilersPreprocessorFlagsCount) {
  const Flags flags = flags_of({"-DGONE", "-Xcompiler=-fPIC,-DA=1,-UGONE", "-Xcompiler", "-D B -O2 -I/a"});
  EXPECT_THAT(flags.defines, ElementsAre("A=1", "B"));
  EXPECT_THAT(flags.include_dirs, ElementsAre("/a"));
  EXPECT_THAT(flags.device, IsEmpty());
  EXPECT_THAT(options_of_command({"nvcc", "-Xcompiler=-Wall,-DA=1"}, "/").flags,
              ElementsAre("--define-macro=A=1"));
}

TEST(Flags, OnlyOurOwnMacrosAreDropped) {
  EXPECT_THAT(
      flags_of({"-DAUTOTUNE_TILE=4", "-DAUTOTUNE_MAX_REGISTERS_k=32", "-DAUTOTUNE_INSTALLED_PROFILES=x"})
          .defines,
      ElementsAre("AUTOTUNE_TILE=4"));
}

TEST(Flags, IncludeFoldersKeepTheirOrder) {
  EXPECT_THAT(Flags({{"-I/b", "-isystem", "/a", "-isystem=/c", "-I", "/z"}, {"/z"}, {}}).include_dirs,
              ElementsAre("/z", "/b", "/a", "/c"));
}

TEST(Flags, ASpecificArchitectureAppliesOnlyToItsGpu) {
  const Flags flags = flags_of({"--generate-code=arch=compute_90a,code=[sm_90a]", "-arch", "sm_80"});
  EXPECT_EQ(flags.target("sm_90"), "sm_90a");
  EXPECT_EQ(flags.target("sm_80"), "sm_80");
}

TEST(Flags, MistakesAreNamed) {
  EXPECT_THAT([] { return flags_of({"-maxrregcount"}); }, fails_with<BadInput>("-maxrregcount", "a value"));
  EXPECT_THAT([] { return flags_of({"-D1A"}); }, fails_with<BadInput>("'1A'", "NAME=VALUE"));
  EXPECT_THAT([] { return flags_of({"-DA=1\n#error"}); }, fails_with<BadInput>("one line"));
}

TEST(Flags, ABuildSystemsCommandKeepsWhatMattersWithWholePaths) {
  const CompileOptions options = options_of_command(
      {"/usr/bin/nvcc", "-forward-unknown-to-host-compiler", "-DN=4", "-I../include", "-O3", "-G", "-MD",
       "-MT", "k.o", "-MF", "k.d", "-x", "cu", "-c", "../k.cu", "-o", "k.o"},
      "/project/build");
  EXPECT_THAT(options.include_dirs, ElementsAre("/project/include"));
  EXPECT_THAT(options.flags, ElementsAre("--define-macro=N=4", "--device-debug"));
}

}  // namespace
}  // namespace autotune::test
