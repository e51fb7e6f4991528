#include "compile/flags.hpp"

#include "helpers/matchers.hpp"
#include "support/errors.hpp"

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
  EXPECT_THAT(flags_of({"--restrict", "-Ofc", "max"}).device,
              ElementsAre("--restrict", "--Ofast-compile=max"));
}

TEST(Flags, TheLastStandardWins) {
  EXPECT_THAT(flags_of({"-std=c++14", "-std=c++20"}).device, ElementsAre("--std=c++20"));
  EXPECT_THAT(flags_of({"-std=c++20", "-std=c++17"}).device, IsEmpty());
}

TEST(Flags, TheOldestStandardIsRaisedTo11) {
  for (const char* old : {"-std=c++03", "-std=c++11"})
    EXPECT_THAT(flags_of({"-std=c++20", old}).device, ElementsAre("--std=c++11"));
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
  const Flags flags = flags_of({"-Xcompiler=-fPIC,-DGONE,-DA=1,-UGONE", "-Xcompiler", "-D B -O2 -I/a"});
  EXPECT_THAT(flags.defines, ElementsAre("A=1", "B"));
  EXPECT_THAT(flags.include_dirs, ElementsAre("/a"));
  EXPECT_THAT(flags.device, IsEmpty());
  EXPECT_THAT(options_of_command({"nvcc", "-Xcompiler=-Wall,-DA=1"}, "/").flags,
              ElementsAre("--compiler-options=-DA=1"));
}

// `nvcc --dryrun` shows this order.
TEST(Flags, TheHostCompilersDefinitionsComeBeforeNvccsOwn) {
  const std::vector<std::string> command{"-DA=1", "-UB", "-UC", "-DC=3", "-Xcompiler=-UA,-DB", "-Wp,-DD=4"};
  for (const Flags& flags : {flags_of(command), Flags(options_of_command(command, "/"))}) {
    EXPECT_THAT(flags.defines, ElementsAre("A=1", "C=3", "D=4"));
    EXPECT_THAT(flags.undefines, ElementsAre("B"));
  }
}

TEST(Flags, OrdinaryHostFlagsAndTheirValuesAreDropped) {
  const Flags flags = flags_of({"-pedantic", "-pedantic-errors",
                                "-g3",       "-ggdb",
                                "-pipe",     "--coverage",
                                "--param",   "max-inline-insns-auto=9",
                                "-isysroot", "/sdk",
                                "-Xlinker",  "--gc-sections",
                                "-z",        "now",
                                "-Werror",   "-DKEPT",
                                "-t4",       "-rdynamic",
                                "-fno-plt",  "-MQ",
                                "a.o"});
  EXPECT_THAT(flags.device, IsEmpty());
  EXPECT_THAT(flags.defines, ElementsAre("KEPT"));
}

TEST(Flags, AHostFlagThatChangesATypeCounts) {
  EXPECT_THAT(flags_of({"-funsigned-char", "-Xcompiler=-Wall,-fshort-enums"}).device,
              ElementsAre("--compiler-options=-funsigned-char", "--compiler-options=-fshort-enums"));
}

TEST(Flags, SeparateCompilationHasSeveralSpellings) {
  for (const char* flag : {"-rdc=true", "-dc", "--relocatable-device-code=true"}) {
    EXPECT_TRUE(flags_of({flag}).is_relocatable) << flag;
    EXPECT_FALSE(flags_of({flag}).uses_lto) << flag;
  }
  EXPECT_FALSE(flags_of({"-rdc=true", "-rdc", "false"}).is_relocatable);
  for (const char* flag : {"-dlto", "-gencode=arch=compute_90,code=[compute_90,lto_90]"})
    EXPECT_TRUE(flags_of({flag}).uses_lto && flags_of({flag}).is_relocatable) << flag;
}

TEST(Flags, OnlyOurOwnMacrosAreDropped) {
  EXPECT_THAT(
      flags_of({"-DAUTOTUNE_TILE=4", "-DAUTOTUNE_MAX_REGISTERS_k=32", "-DAUTOTUNE_INSTALLED_PROFILES=x"})
          .defines,
      ElementsAre("AUTOTUNE_TILE=4"));
}

TEST(Flags, IncludeFoldersAreInTheOrderOfTheSearch) {
  const Flags flags(
      {{"-isystem", "/a", "-I/b", "-isystem=/c", "-I", "/z", "-Xcompiler", "-I", "-Xcompiler", "/h"},
       {"/z"},
       {}});
  EXPECT_THAT(flags.include_dirs, ElementsAre("/h", "/z", "/b"));
  EXPECT_THAT(flags.system_include_dirs, ElementsAre("/a", "/c"));
}

std::string code_on(int compute_capability, std::vector<std::string> arguments) {
  const auto target = flags_of(std::move(arguments)).architectures.target_for(compute_capability, 13);
  return target ? target->name() : "none";
}

TEST(Flags, AGpuGetsTheCodeThatItsDriverWouldPick) {
  EXPECT_EQ(code_on(90, {}), "sm_90");
  EXPECT_EQ(code_on(86, {"-arch=native"}), "sm_86");
  EXPECT_EQ(code_on(90, {"-arch=sm_75"}), "compute_75");
  EXPECT_EQ(code_on(75, {"-arch=sm_75"}), "sm_75");
  EXPECT_EQ(code_on(90, {"-arch=sm_90", "-arch=sm_80"}), "compute_80");
  EXPECT_EQ(code_on(75, {"-arch=sm_80"}), "none");
  EXPECT_EQ(code_on(90, {"-arch=compute_90"}), "compute_90");
  EXPECT_EQ(code_on(90, {"-arch=compute_75", "-code=sm_80,sm_90"}), "compute_75,sm_90");
  EXPECT_EQ(code_on(90, {"-gencode", "arch=compute_80,code=sm_80"}), "none");
  EXPECT_EQ(code_on(89, {"-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_89,code=compute_89"}),
            "sm_80");
  EXPECT_EQ(code_on(89, {"-arch=all-major"}), "sm_80");
  EXPECT_EQ(code_on(75, {"-arch=all-major"}), "sm_75");
  EXPECT_EQ(code_on(89, {"-arch=all"}), "sm_89");
}

TEST(Flags, SpecificCodeRunsOnlyOnItsGpuOrFamily) {
  EXPECT_EQ(code_on(90, {"-arch=sm_90a"}), "sm_90a");
  EXPECT_EQ(code_on(100, {"-arch=sm_90a"}), "compute_90");
  EXPECT_EQ(code_on(100, {"--generate-code=arch=compute_90a,code=[compute_90a,sm_90a]"}), "none");
  EXPECT_EQ(code_on(103, {"-arch=sm_100f"}), "sm_100f");
  EXPECT_EQ(code_on(103, {"-arch=compute_100f"}), "compute_100f");
  EXPECT_EQ(code_on(120, {"-gencode=arch=compute_100f,code=[sm_100f,compute_100f]"}), "none");
}

TEST(Flags, AWholeCommandWithNoArchitectureGetsNvccsDefault) {
  const Flags flags({.is_from_build = true});
  EXPECT_EQ(flags.architectures.target_for(90, 13).value().name(), "compute_75");
  EXPECT_EQ(flags.architectures.target_for(90, 12).value().name(), "compute_52");
}

TEST(Flags, MistakesAreNamed) {
  EXPECT_THAT([] { return flags_of({"-maxrregcount"}); }, fails_with<BadInput>("-maxrregcount", "a value"));
  EXPECT_THAT([] { return flags_of({"-arch=hopper"}); }, fails_with<BadInput>("'hopper'", "sm_90"));
  EXPECT_THAT([] { return flags_of({"-gencode=arch=compute_90"}); }, fails_with<BadInput>("code=sm_90"));
  EXPECT_THAT([] { return flags_of({"-D1A"}); }, fails_with<BadInput>("'1A'", "NAME=VALUE"));
  EXPECT_THAT([] { return flags_of({"-DA=1\n#error"}); }, fails_with<BadInput>("one line"));
}

TEST(Flags, ABuildSystemsCommandKeepsWhatMattersWithWholePaths) {
  const CompileOptions options = options_of_command(
      {"/usr/bin/nvcc", "-forward-unknown-to-host-compiler", "-DN=4", "-I../include", "-O3", "-G", "-MD",
       "-MT", "k.o", "-MF", "k.d", "-x", "cu", "-c", "../k.cu", "-o", "k.o"},
      "/project/build");
  EXPECT_THAT(options.include_dirs, ElementsAre("/project/include"));
  EXPECT_THAT(options.flags, ElementsAre("--define-macro=N=4", "--compiler-options=-O3", "--device-debug"));
}

}  // namespace
}  // namespace autotune::test
