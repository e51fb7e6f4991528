#include <csignal>

#include "capture/capture_file.hpp"
#include "capture/run/launch_stats.hpp"
#include "capture/run/run_file.hpp"
#include "capture/run/winners.hpp"
#include "cli/cli.hpp"
#include "core/architectures.hpp"
#include "helpers/made_up_program.hpp"
#include "helpers/paths.hpp"
#include "helpers/processes.hpp"
#include "support/folders.hpp"

namespace autotune::test {
namespace {

using Verdict = Retuning::Verdict;

/// Shell scripts stand in for programs, and leave what the injected library would.
class RunCommand : public Cli {
 protected:
  [[nodiscard]] Ran run_script(const std::string& script, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), "run");
    flags.insert(flags.end(), {"--", "sh", "-c", script});
    return run_autotune(flags, {folder()});
  }

  /// A command that leaves one kernel's launch, as the process `name`.
  [[nodiscard]] std::string leaves(const std::string& name, std::optional<Retuning> tuning = {}) const {
    const Gpu gpu = describe_gpu("h100");
    LaunchStats stats;
    stats.count(gpu, {"_Z5scalePf", own, {16}, 400});
    stats.kernel(gpu.model, "_Z5scalePf").tuning = std::move(tuning);
    write(name + ".json", format_json(json_of(stats.observation())));
    return fmt::format("cp {}.json \"$AUTOTUNE_RUN\";", name);
  }

  [[nodiscard]] Retuning faster() const {
    Retuning tuning = untried(own, Verdict::faster, "the grid covers the same threads as before");
    tuning.trials[0].timing = {400, 0.01};
    tuning.trials.push_back({.launch = {{{256}}, {8192}}, .timing = Timing{100, 0.01}});
    tuning.best = 1;
    tuning.site = "app.cu:12";
    tuning.evidence = "proved";
    tuning.needs = {"a multiple of 256"};
    return tuning;
  }

  const Shape own{{65536}, {32}};
};

TEST_F(RunCommand, TheProgramKeepsItsArgumentsStdoutAndStatus) {
  const Ran ran =
      run(R"(run --output out.json -- sh -c 'printf "%s|" "$@"; exit 7' sh --json "a b" -- '$HOME')");
  EXPECT_EQ(ran.status, 7);
  EXPECT_EQ(ran.out, "--json|a b|--|$HOME|");
  EXPECT_THAT(ran.err, mentions("sh used no CUDA"));
  EXPECT_EQ(Json::parse(read_file(folder() / "out.json")).at("kernels"), Json::array());
  EXPECT_FALSE(fs::exists(profiles()));
}

TEST_F(RunCommand, StdinAndIgnoredSignalsPassThrough) {
  const Ran ran = run_command(
      {"sh", "-c", R"(trap '' INT; echo hello | "$0" run -- sh -c 'kill -INT $$; cat')", program_path()});
  EXPECT_EQ(ran.out, "hello\n") << ran;
}

TEST_F(RunCommand, ASignalReachesTheProgramAndItsDeathReachesUs) {
  for (const char* signal : {"TERM", "INT", "USR1"}) {
    // From a grandchild: a signal from the program itself is not sent back to it.
    const Ran ran =
        run_script(fmt::format("trap 'echo caught; exit 5' {0}; sh -c \"kill -{0} $PPID\"; "
                               "for i in $(seq 100); do sleep 0.1; done",
                               signal));
    EXPECT_EQ(ran.status, 5) << signal << ran;
    EXPECT_EQ(ran.out, "caught\n") << signal;
  }
  const Ran killed = run_script(leaves("1") + "kill -TERM $$");
  EXPECT_EQ(killed.status, 128 + SIGTERM);
  EXPECT_THAT(killed.err, mentions("scale"));
}

TEST_F(RunCommand, ASignalToTheProcessGroupArrivesOnce) {
  // The program has time to handle the signal before a second could be sent on.
  const std::string script =
      R"(trap 'echo caught' USR1; sh -c 'trap "" USR1; kill -USR1 0'; for i in 1 2 3 4 5; do sleep 0.1; done)";
  const Ran ran =
      run_command({"setsid", "--wait", program_path(), "run", "--", "sh", "-c", script + ';' + script});
  EXPECT_EQ(ran.out, "caught\ncaught\n") << ran;
}

TEST_F(RunCommand, TheProgramDoesNotOutliveUs) {
  set_environment("TMPDIR", folder().string());
  const Ran ran = run_script("echo $$ > pid; kill -KILL $PPID; exec sleep 60 >&- 2>&-");
  EXPECT_EQ(ran.status, 128 + SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_running(std::stoi(read_file(folder() / "pid"))); }));
}

TEST_F(RunCommand, BadInputIsRefusedBeforeTheProgramStarts) {
  write("app", "");
  expect_error("run", {"after `--`"});
  expect_error("run ./app", {"autotune run -- ./app"});
  expect_error("run -- ./missing", {"./missing", "No such file"});
  expect_error("capture ./app", {"autotune capture -- ./app"});
  expect_error("capture -o app/captures -- echo started", {"app/captures", "writable"});
  expect_error("run -- app", {"write ./app"});
  expect_error("run --top 2 -- echo started", {"--tune"});
  expect_error("run --output app/out.json -- echo started", {"app/out.json", "writable"});
  expect_error("run --tune --profiles app/profiles -- echo started", {"--profiles"});
  set_environment("CUDA_INJECTION64_PATH", "/opt/nsys/libToolsInjection64.so");
  expect_error("run -- echo started", {"another tool has CUPTI", "libToolsInjection64.so"}, 3);
}

TEST_F(RunCommand, AdviceIsGivenAndStoredForShowAndReport) {
  const Ran ran = run_script(leaves("1") + leaves("2", faster()) + "echo secret", {"--output", "out.json"});
  EXPECT_EQ(ran.out, "secret\n");
  EXPECT_THAT(ran.err, mentions("2 launches of 1 kernel", "use <<<8192, 256>>> in place of <<<65536, 32>>>",
                                "4.00x", "100.0% of GPU time", "75.0%", "at app.cu:12", "It is proved",
                                "Needs: a multiple of 256"));
  const Json kernel = Json::parse(read_file(folder() / "out.json")).at("kernels").at(0);
  EXPECT_EQ(kernel.at("name"), "scale(float*)");
  EXPECT_EQ(kernel.at("launches"), 2);
  EXPECT_EQ(kernel.at("baseline").at("block"), Json::parse("[32, 1, 1]"));
  EXPECT_EQ(kernel.at("best").at("grid"), Json::parse("[8192, 1, 1]"));
  EXPECT_EQ(format_json(json_of(read_run(folder() / "out.json"))), read_file(folder() / "out.json"));

  EXPECT_THAT(run("show scale").out, mentions("use <<<8192, 256>>>"));
  EXPECT_THAT(run("report -o -").out, mentions("scale(float*)"));
  EXPECT_THAT(json("show").at("runs").dump(), testing::Not(mentions("secret")));
}

TEST_F(RunCommand, MeasuringAgainKeepsTheStoredAdvice) {
  ASSERT_EQ(run_script(leaves("1", faster())).status, 0);
  EXPECT_THAT(run_script(leaves("1")).err, testing::Not(mentions("in place of")));
  EXPECT_THAT(run("show scale").out, mentions("in place of"));
}

TEST_F(RunCommand, ARebuiltProgramLosesItsAdviceHoweverItIsStarted) {
  const auto build = [&](const std::string& script) {
    fs::permissions(write("bin/app", "#!/bin/sh\n" + script), fs::perms::owner_all);
  };
  set_environment("PATH", (folder() / "bin").string() + ':' + environment("PATH"));
  for (const std::string command : {"app", "env X=1 bin/app"}) {
    build(leaves("1", faster()));
    ASSERT_EQ(run("run -- " + command).status, 0);
    build(leaves("1") + " # rebuilt");
    ASSERT_EQ(run("run -- " + command).status, 0);
    EXPECT_THAT(run("show scale").out, testing::Not(mentions("in place of"))) << command;
  }
}

TEST_F(RunCommand, ARunThatIsCutShortKeepsTheWholeOne) {
  (void)leaves("1", faster());
  (void)leaves("2");
  const std::string script =
      R"(cp [12].json $AUTOTUNE_RUN; test -f 2.json && exit; sh -c "kill $PPID"; exec sleep 30)";
  ASSERT_EQ(run_script(script).status, 0);
  fs::remove(folder() / "2.json");
  (void)leaves("1");
  EXPECT_EQ(run_script(script).status, 128 + SIGTERM);
  EXPECT_THAT(run("show scale").out, mentions("2 launches", "in place of"));
}

TEST_F(RunCommand, OutputGoesThroughALinkOrAPipeAndReplacesNeither) {
  fs::create_symlink("real.json", folder() / "link.json");
  const Ran ran = run_command(
      {"sh", "-c",
       R"(mkfifo pipe; timeout 60 cat pipe & "$0" run -o pipe -- true; wait; "$0" run -o link.json -- true)",
       program_path()},
      {folder()});
  EXPECT_THAT(ran.out, mentions("format_version")) << ran;
  EXPECT_TRUE(fs::is_fifo(folder() / "pipe"));
  EXPECT_TRUE(fs::is_symlink(folder() / "link.json"));
  EXPECT_THAT(read_file(folder() / "real.json"), mentions("format_version"));
}

/// The script finds the staging folder as the only hidden one beside it, and leaves a capture there.
class CaptureCommand : public RunCommand {
 protected:
  [[nodiscard]] std::string leaves_capture() const {
    MadeUpProgram program(folder() / "process");
    const Capture capture =
        program.capture("_Z5scalePf", {program.launch(own, {raw(program.allocate("data"))})});
    write("process/1.json", format_json(json_of(capture)));
    return leaves("1") +
           "for staging in out/.autotune-* out/autotune-*; do test -d $staging && cp -r process $staging; "
           "done;";
  }
};

TEST_F(CaptureCommand, SavesEachKernelByNameAndKeepsTheProgramsOutput) {
  const Ran ran = run_autotune(
      {"capture", "-o", "out", "--", "sh", "-c", leaves_capture() + "echo hello; exit 4"}, {folder()});
  EXPECT_EQ(ran.status, 4);
  EXPECT_EQ(ran.out, "hello\n");
  EXPECT_THAT(ran.err, mentions("Captured scale at app.cu:12", "out/scale"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder() / "out"), {}), 1);

  expect_error("--capture out/scale", {"only on a GPU"}, 3);
  expect_error("--capture out --kernel other", {"'other'"});
  expect_error("--capture out --arg n=1", {"--arg", "--source"});
  write("out/scale/capture.json", "{");
  expect_error("--capture out/scale", {"out/scale", "damaged"});
}

TEST_F(CaptureCommand, AProgramThatDeletesTheFolderKeepsItsStatus) {
  const Ran ran = run("capture -- sh -c 'rm -r captures; exit 7'");
  EXPECT_EQ(ran.status, 7);
  EXPECT_THAT(ran.err, mentions("are gone"));
}

TEST_F(CaptureCommand, TuningThatFailsKeepsTheStatusAndDeletesItsCaptures) {
  fs::create_directory(folder() / "out");
  set_environment("TMPDIR", (folder() / "out").string());
  const Ran ran = run_script(leaves_capture() + "exit 4", {"--tune"});
  EXPECT_EQ(ran.status, 4);
  EXPECT_THAT(ran.err, mentions("scale, at app.cu:12: skipped"));
  EXPECT_TRUE(fs::is_empty(folder() / "out"));
}

TEST_F(RunCommand, AnAppliedRunIsComparedWithTheStoredOneAndDropsWhatWasSlower) {
  const KernelWinners kernel{"_Z5scalePf", describe_gpu("h100").model, "code", "sh"};
  save_winner(profiles(), kernel, own, AppliedWinner{own, {256}, {}, {}, 400, 100}, {});
  const std::string script = leaves("1");
  ASSERT_EQ(run_script(script).status, 0);
  const auto apply_taking = [&](double time_us) {
    Observation applied = read_run(folder() / "1.json");
    applied.kernels[0].total_us = time_us;
    applied.kernels[0].applied_launches = 1;
    applied.kernels[0].winners_file = kernel.file_name();
    write("1.json", format_json(json_of(applied)));
    return run_script(script, {"--apply", "--output", "out.json"}).err;
  };
  EXPECT_THAT(apply_taking(100), mentions("4.00x", "in all"));
  EXPECT_EQ(read_run(folder() / "out.json").total_us(), 100);
  EXPECT_TRUE(with_stored_winners(profiles(), kernel).has_winner());
  EXPECT_THAT(apply_taking(500), mentions("0.80x", "dropped"));
  EXPECT_FALSE(with_stored_winners(profiles(), kernel).has_winner());
  EXPECT_EQ(run_script(script, {"--apply", "--no-measure"}).err, "");
}

TEST_F(RunCommand, ANewerResultIsNotOverwrittenAndADamagedOneIsKept) {
  const std::string script = leaves("1");
  const fs::path stored = run_file(profiles(), {"sh", "-c", script});
  write(stored, R"({"format_version": 99})");
  const Ran refused = run_script(script);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, mentions("99"));

  write(stored, "{");
  EXPECT_THAT(run_script(script).err, mentions("kept as"));
  EXPECT_EQ(read_file(stored.string() + ".damaged"), "{");
  EXPECT_EQ(read_run(stored).kernels.size(), 1);
}

TEST_F(RunCommand, TheInjectedLibraryShowsOneSymbolAndNeedsNoRuntime) {
  const Ran ran =
      run_script(R"(readelf --dynamic --dyn-syms --wide "$CUDA_INJECTION64_PATH" | grep -v ' UND ')");
  EXPECT_THAT(ran.out, mentions("InitializeInjection"));
  for (const char* unwanted : {"libcuda", "libcupti", "libstdc++", "_ZN", "cudaMalloc"})
    EXPECT_THAT(ran.out, testing::Not(mentions(unwanted)));
}

}  // namespace
}  // namespace autotune::test
