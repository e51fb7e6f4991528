#include "capture/run/run_file.hpp"
#include "cli/cli.hpp"
#include "helpers/paths.hpp"
#include "helpers/scripted_trials.hpp"
#include "profile/profile_folder.hpp"

namespace autotune::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Report : public Cli {
 protected:
  void store(const StoredTrials& trials) const {
    save_kernel_profile(profiles(), trials.gpu, trials.kernel, entry_of(trials), warn_on_stderr);
    save_trials(profiles(), trials);
  }
  void store(const Observation& observation) const {
    replace_file(run_file(profiles(), {observation.program}), format_json(json_of(observation)));
  }

  /// Something for each part of the page.
  void store_everything() const {
    for (const std::int64_t n : {1 << 16, 1 << 20, 1 << 26}) store(scripted_trials("scale", n, 1, 7));
    store(scripted_trials("blur", 1 << 24, 2));
    store(scripted_run("ops::gather<float>(int, float*)"));
    save_trials(profiles(), scripted_import("convolution"));
  }

  [[nodiscard]] std::string page(const std::string& flags = "") const {
    const Ran ran = run("report -o - " + flags);
    EXPECT_EQ(ran.status, 0) << ran.err;
    return ran.out;
  }
};

TEST_F(Report, WritesOneFileOfAllThatIsStored) {
  store_everything();
  const Ran ran = run("report");
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(ran.out, "");
  EXPECT_EQ(read_file(folder() / "autotune-report.html"), page());
  EXPECT_THAT(page(), mentions("<h2>scale", "<h2>blur", "<h2>./app", "small_block", "imported, unverified"));
  EXPECT_THAT(page(), Not(HasSubstr("transpose")));
}

TEST_F(Report, FallsBackOnTheShippedProfilesAndSaysWhatIsMissing) {
  const std::string text = page("--gpu h100");
  EXPECT_THAT(text,
              mentions("come with autotune", "Only winners are stored", "Speed-up against", "tuned::add(n)"));
  EXPECT_THAT(text, Not(HasSubstr("H200")));
  EXPECT_FALSE(fs::exists(profiles()));
}

TEST_F(Report, NarrowsToAKernelAndItsVariants) {
  store_everything();
  store(scripted_trials("scale.half", 1000));
  const std::string text = page("scale");
  EXPECT_THAT(text, mentions("<h2>scale<", "<h2>scale.half<"));
  for (const char* other : {"blur", "./app", "convolution"}) EXPECT_THAT(text, Not(HasSubstr(other)));
  EXPECT_THAT(page("gather"), HasSubstr("./app"));
}

TEST_F(Report, NamesWhatIsWrong) {
  expect_error("report --gpu sm_75", {"nothing is stored for that GPU", "autotune tune"}, 1);
  store_everything();
  expect_error("report scael", {"scael", "did you mean 'scale'"});
  expect_error("report --gpu sm_75", {"nothing is stored for that GPU", "leave out --gpu"}, 1);
  expect_error("report --profiles missing", {"missing is not a folder"});
  expect_error("report -o - --json", {"give -o a file"});
  expect_error("report -o profiles", {"cannot write profiles"});
  EXPECT_FALSE(fs::exists(folder() / "autotune-report.html"));
}

TEST_F(Report, WritesThroughALink) {
  const fs::path target = write("site/index.html", "old");
  fs::create_symlink(target, folder() / "link.html");
  EXPECT_EQ(json("report add -o link.html")["report"], "link.html");
  EXPECT_THAT(read_file(target), testing::StartsWith("<!DOCTYPE html>"));
}

TEST_F(Report, GoesOnPastADamagedFile) {
  store_everything();
  write("profiles/trials/cut.json", "{\"format_version\": 1, ");
  const Ran ran = run("report -o -");
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.err, mentions("warning", "cut.json"));
  EXPECT_THAT(ran.out, mentions("cut.json", "<h2>scale"));
}

class Browser : public Report {
 protected:
  void SetUp() override {
    if (run_command({"chromium", "--version"}).status != 0) GTEST_SKIP() << "needs chromium";
  }

  /// What inspect_page.html finds in the report.
  [[nodiscard]] Json inspect(bool is_dark = false) const {
    write("report.html", page());
    const fs::path inspector =
        write("inspect.html", read_file(source_root() / "tests/cli/inspect_page.html"));
    const Ran ran = run_command({"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                                 "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                                 "--allow-file-access-from-files", "--virtual-time-budget=10000",
                                 fmt::format("--blink-settings=preferredColorScheme={}", is_dark ? 0 : 1),
                                 fmt::format("--user-data-dir={}/browser", folder().string()), "--dump-dom",
                                 fmt::format("file://{}", inspector.string())});
    const std::size_t start = ran.out.find("<output>{");
    if (start == std::string::npos) throw std::runtime_error("the page was not inspected: " + ran.err);
    return Json::parse(ran.out.substr(start + 8, ran.out.find("</output>") - start - 8));
  }
};

TEST_F(Browser, ThePageFitsAndIsLegibleInLightAndDark) {
  store_everything();
  for (const bool is_dark : {false, true}) {
    const Json found = inspect(is_dark);
    EXPECT_EQ(found["is_dark"], is_dark);
    EXPECT_GE(found["plots"], 30);
    EXPECT_GE(found["least_contrast"], 4.5);
    EXPECT_EQ(found["problems"], Json::array());
  }
}

TEST_F(Browser, EveryNameStaysText) {
  const std::string name = R"("'></title></svg></code><script>document.title='ran'</script><img src=x>)";
  StoredTrials trials = scripted_trials(name, 1 << 24, 2);
  trials.gpu.name = trials.driver = trials.timer = trials.cache = name;
  store(trials);
  trials.report.drift = trials.report.exact_only = trials.report.size[0].name = name;
  trials.report.best_counters->stalls[0].reason = name;
  for (Trial& trial : trials.report.trials)
    trial.reason = trial.occupancy.limiter = trial.launch.config.params[0].name = name;
  trials.report.trials[1].take({Status::compile_error, name, {}});
  save_trials(profiles(), trials);
  store(scripted_trials("<script>", 1000));

  ImportedTrials imported = scripted_import(name);
  imported.source = imported.space.device = imported.space.parameters[0].name = name;
  imported.space.parameters[0].values[0] = Json(name).dump();
  save_trials(profiles(), imported);
  Observation observation = scripted_run(name);
  observation.program = observation.kernels[0].tuning->reason = observation.warnings.emplace_back(name);
  observation.kernels[0].findings = {{name, name}};
  store(observation);
  write("profiles/trials/<script>.json", name);

  const Json found = inspect();
  EXPECT_EQ(found["foreign_elements"], 0);
  EXPECT_EQ(found["title"], "autotune report");
  EXPECT_EQ(found["headings_that_say_script"], 5);  // a GPU, two kernels, a run and an import
  EXPECT_EQ(found["blocks_loads"], true);
}

}  // namespace
}  // namespace autotune::test
