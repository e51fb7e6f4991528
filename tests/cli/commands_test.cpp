#include <set>

#include "cli/cli.hpp"
#include "core/architectures.hpp"
#include "helpers/paths.hpp"
#include "jobs/source_kernel.hpp"
#include "spec/spec_file.hpp"

namespace autotune::test {
namespace {

void expect_fields(const Json& object, std::initializer_list<const char*> fields) {
  for (const char* field : fields) EXPECT_TRUE(object.contains(field)) << field << " is not in " << object;
}

TEST_F(Cli, EachCommandHasHelp) {
  EXPECT_THAT(run("--help").out, mentions("autotune --kernel add", "Exit status"));
  for (const std::string command :
       {"tune", "list", "show", "init", "occupancy", "lookup", "generate", "check", "replay"}) {
    const Ran ran = run(command + " --help");
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.out, mentions("autotune " + command, "--json"));
    EXPECT_EQ(run("help " + command).out, ran.out);
  }
}

TEST_F(Cli, TakesValuesAsPeopleWriteThem) {
  const Ran ran = run("--kernel saxpy --gpu h100 --timeout 10s --arg a=2.0f");
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_F(Cli, SaysWhenTheToolkitThatWasNamedIsMissing) {
  set_environment("CUDA_HOME", folder() / "gone");
  EXPECT_THAT(run("occupancy --kernel add").err, mentions("warning", "CUDA_HOME", "gone", "nvcc"));
}

TEST_F(Cli, ADepfileNamesItsTargetAsGiven) {
  ASSERT_EQ(
      run_autotune({"generate", "--kernel", "add", "-o", "add.hpp", "--depfile", "add.hpp.d"}, {folder()})
          .status,
      0);
  EXPECT_THAT(read_file(folder() / "add.hpp.d"), testing::StartsWith("add.hpp:"));
}

TEST_F(Cli, BadInputExitsTwoAndSaysWhatToWrite) {
  expect_error("lokup", {"did you mean 'lookup'?"});
  expect_error("--kernl add", {"did you mean '--kernel'?"});
  expect_error("show --device 1", {"show has no flag --device"});
  expect_error("list --gpu h100", {"list has no flag --gpu"});
  expect_error("--kernel ad", {"did you mean 'add'?", "--source"});
  expect_error("tune", {"--kernel, --source or --spec"});
  expect_error("--kernel add --size 1.5", {"1.5", "16M"});
  expect_error("--kernel add --size n=1,w=3", {"no size named 'w'"});
  expect_error("--kernel add --budget 5m", {"30s"});
  expect_error("--kernel add --timeout nan", {"--timeout"});
  expect_error("--kernel add --cache hot", {"warm"});
  expect_error("--kernel add --gpu h1000", {"h100"});
  expect_error("--kernel add --set block", {"block.x=[64,128]"});
  expect_error("--kernel add --arg nope=1", {"no argument 'nope'"});
  expect_error("--spec gone.json", {"gone.json"});
  expect_error("occupancy --registers 300", {"1 to 255"});
  expect_error("lookup --kernel add", {"--size"});
  expect_error("lookup --kernel nope --size 1", {"tune it first"});
  expect_error("show nope", {"no profile has a kernel 'nope'"});
  expect_error("replay gone.json", {"gone.json"});
  expect_error("saxpy.cu", {"--source saxpy.cu"});
  expect_error("--kernel saxpy.cu", {"--source saxpy.cu"});
  expect_error("--kernel transpose --size 1920x1080", {"w=1920,h=1080"});
  expect_error("occupancy --kernel add --gpu zz", {"unknown GPU"});
  expect_error("--kernel add --compile-commands absent", {"absent", "CMAKE_EXPORT_COMPILE_COMMANDS"});
  expect_error("show --profiles /dev/null", {"is a file"});
}

TEST_F(Cli, WithNoGpuTuneTimesNothingAndWritesNothing) {
  const Ran ran = run("--kernel add");
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.out, mentions("H100", "not timed", "limiter"));
  // The shipped profile is fresh only under the toolkit that it was measured with.
  EXPECT_THAT(ran.out + ran.err,
              testing::AnyOf(mentions("Stored: add"), mentions("stale: the compiler was")));
  EXPECT_THAT(ran.err, mentions("Nothing was timed"));
  EXPECT_FALSE(fs::exists(profiles()));
  expect_error("--kernel add --require-gpu", {"no usable GPU"}, 3);
}

TEST_F(Cli, TuneJson) {
  const Json tuned = json("--kernel add --size 1M --size 2^20 --size 1e3 --budget 5");
  EXPECT_EQ(tuned.at("measured"), false);
  ASSERT_EQ(tuned.at("results").size(), 2);
  const Json& result = tuned["results"][0];
  EXPECT_EQ(result.at("size").at("n"), 1 << 20);
  Json::array_t trials = result.at("trials");
  EXPECT_EQ(trials.size(), 5);
  trials.insert(trials.end(), {result.at("best"), result.at("baseline")});
  for (const Json& trial : trials) {
    expect_fields(trial, {"grid", "block", "shared_bytes", "waves", "params", "status"});
    EXPECT_TRUE(trial.at("time_us").is_null());
  }
}

TEST_F(Cli, OccupancyJson) {
  const Json evaluator = json("occupancy --registers 100 --shared-bytes 16K --gpu a100");
  EXPECT_EQ(evaluator.at("registers"), 100);
  EXPECT_THAT(evaluator.at("rows").at(7).dump(),
              mentions(R"("block":[256,1,1],"shared_bytes":16384)",
                       R"("blocks_per_sm":2,"occupancy":0.25,"limiter":"registers")"));
  EXPECT_EQ(evaluator["rows"].at(31).at("blocks_per_sm"), 0);
  EXPECT_GT(json("occupancy --kernel add --gpu sm_86").at("registers"), 0);
}

TEST_F(Cli, ListsKernelsAndGpus) {
  const Json listed = json("list");
  EXPECT_THAT(listed.at("kernels").dump(), mentions("\"add\"", "image_logic.u8c3"));
  EXPECT_TRUE(listed.at("gpus").empty());
  EXPECT_THAT(listed.at("described_gpus").dump(), mentions("h200"));
}

TEST_F(Cli, ReplayTriesEachConfigOnce) {
  Json cache;
  for (int x = 1; x <= 20; ++x) cache[std::to_string(x)] = {{"x", x}, {"time", 30 - x}};
  write("space.json", Json{{"tune_params_keys", {"x"}}, {"cache", cache}}.dump());
  const Json replayed = json("replay space.json --budget 12");
  std::set<int> tried;
  for (const Json& trial : replayed.at("trials"))
    EXPECT_TRUE(tried.insert(trial.at("params").at("x").get<int>()).second);
  EXPECT_EQ(tried.size(), 12);
  expect_error("replay space.json --budget 3s", {"count of configs"});
}

TEST(Commands, AreSplitAsAShellWould) {
  EXPECT_THAT(split_command(R"( nvcc -DA=\"b\ c\" "-I a\b" '$x\' "" )"),
              testing::ElementsAre("nvcc", "-DA=\"b c\"", "-I a\\b", "$x\\", ""));
}

/// A profile of k.json for the H100, in which a block of 128 won at the spec's size.
class Profiled : public Cli {
 protected:
  Profiled() {
    write("value.cuh", "#define VALUE 1\n");
    write_kernel("#include \"value.cuh\"\n" + kernel("VALUE"), R"({"block": [128, 256]})");
    Compilers compilers(Installation::of(program_path()), 1);
    const SourceKernel source(parse_spec(read_json(folder() / "k.json", max_spec_bytes), folder(), "k").at(0),
                              compilers);
    const GpuModel gpu = describe_gpu("h100").model;
    KernelProfile entry = source.untuned_profile(source.spec(), gpu);
    entry.baseline.blocks_per_sm = 8;
    entry.sizes = {{{{"n", 1000000}}, "580", "graph", "warm", 0, {4}, {{{{128}, 1}, 16, 49152, {2}, true}}}};
    save_kernel_profile(profiles(), gpu, "k", entry, warn_on_stderr);
  }

  void expect_stale(const std::string& flags, const std::string& reason) const {
    const Json checked = json("check --spec k.json " + flags, 1);
    EXPECT_EQ(checked.at("entries").at(0).at("status"), "stale");
    EXPECT_THAT(checked["entries"][0].at("reasons").dump(), mentions(reason));
    const Ran ran = run("lookup --spec k.json --size 1e6 --gpu h100 " + flags);
    EXPECT_THAT(ran.out, mentions("block 256", "(baseline)"));
    EXPECT_THAT(ran.err, mentions("stale", reason));
  }
};

TEST_F(Profiled, LookupSaysHowGoodItsMatchIs) {
  for (const std::string command : {"lookup --spec k.json ", "lookup --kernel k "}) {
    EXPECT_THAT(
        json(command + "--size 1e6 --gpu h100").dump(),
        testing::StartsWith(
            R"({"grid":[2112,1,1],"block":[128,1,1],"shared_bytes":0,"waves":1,"params":{},"match":"exact")"));
    EXPECT_THAT(json(command + "--size 129 --gpu h100").dump(), mentions("[2,1,1]", "near_size"));
    EXPECT_THAT(json(command + "--size 1e6 --gpu h100-pcie").dump(), mentions("[1954,1,1]", "near_gpu"));
    EXPECT_EQ(json(command + "--size 1e6 --gpu a100").at("match"), "baseline");
    EXPECT_EQ(json(command + "--size 1e6").at("match"), "baseline");
    EXPECT_EQ(json(command + "--size 0 --gpu h100").at("empty"), true);
    expect_error(command + "--size 2147483649 --gpu h100", {"argument 'n'", "int32"});
  }
}

TEST_F(Profiled, ShowAndUntimedTuneKeepStoredTimesApart) {
  EXPECT_THAT(run("show k").out, mentions("block 128, 1 wave", "2.00x"));
  EXPECT_TRUE(json("show k --gpu a100").at("entries").empty());
  const Json result = json("--spec k.json").at("results").at(0);
  EXPECT_EQ(result.at("best").at("block").at(0), 128);
  EXPECT_TRUE(result["best"].at("time_us").is_null());
  EXPECT_EQ(result.at("stored").at("time_us"), 2);
}

TEST_F(Profiled, ShowSetsTheShippedEntriesApart) {
  EXPECT_THAT(run("show saxpy").out, testing::StartsWith("Built-in kernel saxpy on"));
  EXPECT_THAT(run("show k").out, testing::StartsWith("k on"));
}

TEST_F(Profiled, AMistypedProfileFolderIsNamed) {
  for (const std::string command : {"generate --spec k.json", "lookup --spec k.json --size 1M --gpu h100"}) {
    const Ran ran = run(command + " --profiles typo");
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.err, mentions("typo does not exist"));
    EXPECT_EQ(run(command + " --profiles profiles").err, "");
  }
}

TEST_F(Profiled, StaysFreshWhenMovedOrWidened) {
  fs::create_directory(folder() / "moved");
  for (const char* file : {"k.cu", "k.json", "value.cuh"})
    fs::rename(folder() / file, folder() / "moved" / file);
  EXPECT_EQ(json("check --spec moved/k.json --set block=[64,128,256]").at("fresh"), true);
  EXPECT_EQ(json("check --spec moved/k.json --gpu a100", 1).at("entries").at(0).at("status"), "missing");
}

TEST_F(Profiled, GoesStaleAndSaysWhy) {
  expect_stale("--flag=--use_fast_math", "flags");
  expect_stale("--arg y.rtol=1e-7", "checks");
  expect_stale("--set threads=2*n", "grid");
  expect_stale("--set block=[64,256]", "no longer lists the winner at n=1000000 (block 128, 1 wave)");
  write("value.cuh", "#define VALUE 2\n");
  expect_stale("", "value.cuh changed");
}

TEST_F(Profiled, AConditionOnASizeThatIsNoAxisWithdrawsAWinner) {
  const std::string two_sizes = R"(--set 'sizes=[{"n": 1000000, "m": 100}]' --set 'axes=["n"]' )";
  const std::string baseline = R"(--set 'where=["block_x == 256 or block_x )";
  EXPECT_EQ(json("check --spec k.json " + two_sizes + baseline + R"(> m"]')").at("fresh"), true);
  expect_stale(two_sizes + baseline + R"(< m"]')", "is false for the winner at n=1000000");
}

TEST_F(Profiled, LookupOfABuiltInHeedsFlagsThatChangeItsBuild) {
  EXPECT_EQ(json("lookup --kernel add --size 1M --gpu h100 --flag=--use_fast_math").at("match"), "baseline");
}

}  // namespace
}  // namespace autotune::test
