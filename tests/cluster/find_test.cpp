// autotune::find never gives one kernel's launch to another.
#include <chrono>

#include "cluster/projects.hpp"
#include "profile/lookup/binary.hpp"
#include "profile/lookup/origin.hpp"
#include "profile/profile_folder.hpp"

namespace autotune::test {
namespace {

using Finding = Projects;

TEST_F(Finding, ABuiltInAnswersOnlyToItsOwnName) {
  const auto expect_apart = [&] {
    for (const char* mode : {"find", "c"}) {
      EXPECT_THAT(ask("a", mode, "saxpy"), mentions("error:", "'builtin::saxpy'"));
      EXPECT_THAT(ask("a", mode, "builtin::saxpy"), mentions("near_size"));
    }
  };
  expect_apart();
  fs::create_directories(shared_folder());
  fs::copy(source_root() / "tests/fixtures/format-1/stored/profiles", shared_folder());
  expect_apart();
  EXPECT_THAT(ask("a", "find", "builtin::saxpy"), mentions(" 128x1x1"));
  tune(".", "--kernel saxpy --size 1M --set block=[160,256] --set waves=[0]");
  expect_apart();
  EXPECT_THAT(ask("a", "find", "builtin::saxpy"), mentions(" 160x1x1"));
  EXPECT_EQ(json("show saxpy --gpu h100")["entries"][0]["origin"],
            Json({{"kernel", "builtin::saxpy"}, {"built_in", "saxpy"}}));

  write_project("a", 1, 64);
  tune("a", "--spec k.json --set name=saxpy");
  EXPECT_THAT(ask("a", "from:main.cu", "saxpy"), gives(64));
  EXPECT_THAT(ask("a", "find", "builtin::saxpy"), mentions(" 160x1x1"));
  EXPECT_EQ(run("check --kernel saxpy").status, 0);
}

TEST_F(Finding, AnEditedSourceOrHeaderGetsNoLaunchUntilItIsTunedOrRestored) {
  write_project("a", 1, 64, "kernels/k.cuh");
  const std::string source = "#include \"../include/step.h\"\n" + kernel();
  write("a/kernels/k.cuh", source);
  write("a/include/step.h", "// one\n");
  tune("a");
  write("a/include/step.h", "// one\r\n");
  EXPECT_THAT(ask("a/build"), gives(64));
  write("a/include/step.h", "// two\n");
  EXPECT_THAT(ask("a/build"), mentions("error:", "step.h has changed", "tune"));

  write("a/include/step.h", "// one\n");
  write_project("a", 2, 160, "kernels/k.cuh");
  EXPECT_THAT(ask("a/build"), mentions("error:", "k.cuh has changed"));
  tune("a");
  EXPECT_THAT(ask("a/rebuilt"), gives(160));
  fs::last_write_time(folder() / "a/build/app", fs::file_time_type::clock::now() - std::chrono::hours(1));
  EXPECT_THAT(ask("a/build"), mentions("error:", "build the program again"));

  write("a/kernels/k.cuh", source);
  EXPECT_THAT(ask("a/restored"), gives(64));
}

TEST_F(Finding, TwoProjectsNeverGetEachOthersLaunch) {
  write_project("a", 1, 64);
  write_project("b", 2, 160, "other.cuh");
  tune("b");
  EXPECT_THAT(ask("a"), mentions("error:", "a/k.cuh", "never tuned"));
  EXPECT_THAT(ask("elsewhere"), mentions("error:", "another project"));
  tune("a");
  EXPECT_THAT(ask("a"), gives(64));
  EXPECT_THAT(ask("b"), gives(160));
  for (const char* spec : {"a/k.json", "b/k.json"})
    EXPECT_EQ(run(fmt::format("check --spec {}", spec)).status, 0);

  fs::rename(folder() / "a", folder() / "moved");
  EXPECT_THAT(ask("moved"), gives(64));
  EXPECT_THAT(ask("b"), gives(160));

  set_environment("AUTOTUNE_PROFILES", shared_folder());
  EXPECT_THAT(ask("moved"), gives(64));
  EXPECT_THAT(ask("elsewhere"), mentions("error:", "several builds", "other.cuh", "autotune prune"));
}

TEST_F(Finding, WhatTheCallerIncludesTellsKernelsOfOneProjectApart) {
  write_project("p", 1, 64, "one/k.cuh");
  tune("p");
  write("p/two/mine.cuh", "template <class T>\n" + kernel("2", "__launch_bounds__(512)"));
  write("p/first.cu", "// #include \"two/mine.cuh\"\n#include \"one/k.cuh\"\n");
  write("p/second.cu", "#  include \"two/mine.cuh\"\n");
  write("p/third.cu", "__global__ void k(int n, float* y);\n/* __global__ void k() {} */\n");
  EXPECT_THAT(ask("p", "from:first.cu"), gives(64));
  EXPECT_THAT(ask("p", "from:second.cu"), mentions("error:", "mine.cuh"));
  EXPECT_THAT(ask("p", "from:third.cu"), gives(64));
  EXPECT_THAT(ask("outside", "from:" + (folder() / "p/first.cu").string()), gives(64));

  write_project("p", 2, 160, "two/mine.cuh");
  tune("p");
  fs::remove(folder() / "p/app");  // so that it is built again
  EXPECT_THAT(ask("p", "from:first.cu"), gives(64));
  EXPECT_THAT(ask("p", "from:second.cu"), gives(160));
  EXPECT_THAT(ask("p", "from:third.cu"), mentions("error:", "several builds"));
}

TEST_F(Finding, WithNoSourcesASoleBuildAnswersAndOtherwiseTheOneThatIsStated) {
  write_project("a", 1, 64);
  tune("a");
  const std::string stated(trim(run("generate --spec a/k.json --build-id").out));
  fs::remove_all(folder() / "a");
  EXPECT_THAT(ask("deployed"), gives(64));

  write_project("a", 2, 160);
  tune("a");
  const std::string id = json("check --spec a/k.json")["entries"][0]["build_id"];
  fs::remove_all(folder() / "a");
  EXPECT_THAT(ask("deployed"), mentions("error:", "several builds", id, stated.substr(2)));
  EXPECT_THAT(ask("deployed", "build:" + id), gives(160));
  EXPECT_THAT(ask("deployed", "c_build:" + id), gives(160));
  EXPECT_THAT(ask("deployed", "build:other=1 " + stated + ' '), gives(64));
  EXPECT_THAT(ask("deployed", "build:0123"), mentions("error:", "build 0123", "not tuned"));
  EXPECT_THAT(run("lookup --kernel k --size 1000 --gpu h100 --build " + id).out, mentions("block 160"));
}

TEST_F(Finding, AnExperimentChangesNothingAndOtherFlagsNeedAChoice) {
  write_project("a", 1, 64);
  tune("a");
  tune("a", "--spec k.json --size 1000 --arg y=0 --set block=[160,256]");
  EXPECT_THAT(ask("a"), gives(64));
  tune("a", "--spec k.json -DFAST");
  EXPECT_THAT(ask("a"), gives(64)) << "both builds give the same launches";
  write_project("a", 1, 192);
  tune("a", "--spec k.json -DFAST");
  EXPECT_THAT(ask("a"), mentions("error:", "several builds", "-DFAST"));
  ASSERT_EQ(run("prune --spec a/k.json -DFAST").status, 0);
  EXPECT_THAT(ask("a"), gives(192));
}

TEST_F(Finding, ANewerToolkitOrSpecOnTheSameSourcesTakesOver) {
  write_project("a", 1, 64);
  tune("a");
  KernelProfile entry = ProfileFolder(shared_folder(), warn_on_stderr).entries("k").at(0).profile;
  entry.build.compiler = "CUDA 99";
  entry.sizes = {at(1000, winner({160}))};
  save_kernel_profile(shared_folder(), h100, "k", entry, warn_on_stderr);
  EXPECT_THAT(ask("a"), gives(160));
  entry.build.spec = "edited";
  entry.sizes = {at(1000, winner({192}))};
  save_kernel_profile(shared_folder(), h100, "k", entry, warn_on_stderr);
  EXPECT_THAT(ask("a"), gives(192));
}

TEST_F(Finding, AnEntryOfFormat1AnswersUnlessItsSourceBesideTheProgramDiffers) {
  const fs::path frozen = source_root() / "tests/fixtures/format-1/stored";
  fs::create_directories(shared_folder());
  fs::copy(frozen / "profiles", shared_folder());
  const auto bump = [&] { return ask("a", "from:main.cu", "bump"); };
  EXPECT_THAT(bump(), mentions(" 128x1x1"));
  write("a/bump.cuh", read_file(frozen / "bump.cuh"));
  EXPECT_THAT(bump(), mentions(" 128x1x1"));
  write("a/bump.cuh", "__global__ void bump(int n, float* y) {}\n");
  EXPECT_THAT(bump(), mentions("error:", "bump.cuh has changed"));
}

TEST_F(Finding, AMergeAndShardsKeepTheWayToTheSources) {
  write_project("a", 1, 64);
  tune("a", "--spec k.json --shard 1/1 -o ../deep/shards/1.json");
  ASSERT_EQ(run("merge deep/shards --profiles between").status, 0);
  ASSERT_EQ(run("merge between").status, 0);
  EXPECT_THAT(ask("a"), gives(64));
  EXPECT_THAT(ask("elsewhere"), mentions("error:", "a/k.cuh", "another project"));

  fs::rename(folder() / "between", folder() / "deep/copied");
  EXPECT_FALSE(json("merge deep/copied --profiles last")["entries"][0]["origin"].contains("project"));
}

TEST_F(Finding, AKernelTunedInAProgramOutlastsOnlyChangesToItsHostCode) {
  const auto build = [&](const std::string& device_code, int host_value) {
    write(
        "a/tuner.cpp",
        fmt::format("[[gnu::section(\".nv_fatbin\"), gnu::used]] const char code[] = \"{}\";\nint x = {};\n",
                    device_code, host_value));
    ASSERT_EQ(run_command({"c++", "-shared", "-fPIC", "tuner.cpp", "-o", "tuner"}, {folder() / "a"}).status,
              0);
  };
  build("one", 1);
  KernelProfile entry = elementwise({at(1000, winner({64}))});
  entry.origin = origin_in_binary(folder() / "a/tuner");
  entry.build = {in_process_compiler, "sm_90", {}, {{"program", device_code_hash(folder() / "a/tuner")}}};
  save_kernel_profile(shared_folder(), h100, "k", entry, warn_on_stderr);
  build("one", 2);
  EXPECT_THAT(ask("a"), gives(64));
  EXPECT_THAT(ask("b"), mentions("error:", "another project"));
  build("two", 2);
  EXPECT_THAT(ask("a"), mentions("error:", "a kernel of", "has changed"));
}

}  // namespace
}  // namespace autotune::test
