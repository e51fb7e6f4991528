#include "cli/cli.hpp"
#include "helpers/python.hpp"
#include "interop/gzip.hpp"
#include "interop/recorded_file.hpp"
#include "profile/trials_file.hpp"
#include "support/folders.hpp"

namespace autotune::test {
namespace {

/// Interrupted, with each mark of failure, and a time that is not the mean of its samples.
const std::string odd_cache =
    R"({"device_name": "NVIDIA A100-PCIE-40GB", "kernel_name": "add", "problem_size": "n",
  "tune_params_keys": ["block_size_x", "T"], "objective": ["time"], "cache": {
  "32,half": {"block_size_x": 32, "T": "half", "time": 0.25, "times": [9, NaN]},
  "32,float": {"block_size_x": 32, "T": "float", "time": 0.5},
  "64,half": {"block_size_x": 64, "T": "half", "time": 1e20},
  "64,float": {"block_size_x": 64, "T": "float", "time": "CompilationFailedConfig"},
  "96,half": {"block_size_x": 96, "T": "half", "__error__": "InvalidConfig"},)";

class Exchange : public Cli {
 protected:
  Exchange() { write("cache.json", odd_cache); }

  /// A trial of each status, and one more that was never timed.
  void store_measured(std::int64_t n, const std::string& gpu = "NVIDIA H200") const {
    StoredTrials stored{"scale", {gpu, 90, 132}, "13.0", "graph", "warm"};
    stored.report.size = {{"n", n}};
    for (unsigned i = 0; i <= status_names.size(); ++i) {
      Trial& trial = stored.report.trials.emplace_back();
      trial.launch.config = {.block = {32 * (i + 1)}, .params = {{"ITEMS", 4}}};
      trial.status = static_cast<Status>(i % status_names.size());
      trial.reason = trial.status == Status::ok ? "" : "a reason";
    }
    stored.report.trials.front().timing = Timing{12.5, 0.01};
    save_trials(profiles(), stored);
  }

  /// Of an exhaustive replay, in the order of their parameters.
  [[nodiscard]] Json replayed(const std::string& file) const {
    Json trials = json(fmt::format("replay '{}' --budget 100000", file))["trials"];
    std::sort(trials.begin(), trials.end());
    return trials;
  }
};

TEST_F(Exchange, ImportedTimesAreStoredAsUnverified) {
  const Ran ran = run("import cache.json");
  EXPECT_THAT(ran.out, mentions("add on NVIDIA A100-PCIE-40GB", "5 configs", "3 failed"));
  EXPECT_THAT(ran.err, mentions("unverified"));
  const Json again = json("import cache.json");
  EXPECT_EQ(again["verified"], false);
  EXPECT_THAT(list_trials(profiles()), testing::ElementsAre(again["file"].get<std::string>()));
  const TrialsFolder stored = load_trials(profiles(), warn_on_stderr);
  EXPECT_TRUE(stored.measured.empty());
  EXPECT_EQ(stored.imported.at(0).source, "cache.json");
  EXPECT_EQ(stored.imported.at(0).space.records, read_recorded_space(folder() / "cache.json").records);
}

TEST_F(Exchange, ImportedTimesNeverAnswerALookup) {
  const std::string lookup = "lookup --kernel add --size 1M --gpu a100";
  const Json before = json(lookup);
  ASSERT_EQ(run("import cache.json").status, 0);
  EXPECT_EQ(before["match"], "baseline");
  EXPECT_EQ(json(lookup), before);
  EXPECT_THAT(list_files(profiles(), ".json"), testing::IsEmpty());
}

TEST_F(Exchange, AKernelIsNamedByTheFlagOrTheFile) {
  write("blur_A100.t4.json",
        R"({"metadata": {"timeunit": "miliseconds"}, "results": [{"configuration": {"x": 1},
    "times": {"compilation": 7, "runtimes": [2]}, "invalidity": "correct", "correctness": 1}]})");
  EXPECT_EQ(json("import blur_A100.t4.json")["kernel"], "blur_A100");
  const Json named = json("import blur_A100.t4.json --kernel ../../blur");
  EXPECT_EQ(named["kernel"], "../../blur");
  EXPECT_EQ(fs::path(named["file"].get<std::string>()).parent_path(), profiles() / "trials");
}

TEST_F(Exchange, ACacheCutAnywhereKeepsItsWholeEntries) {
  const std::size_t first_end = odd_cache.find('}');
  for (std::size_t length = first_end + 1; length <= odd_cache.size(); ++length) {
    const std::string text = odd_cache.substr(0, length);
    EXPECT_EQ(std::ssize(parse_recorded_space(text, "cut").records), std::ranges::count(text, '}')) << text;
  }
  EXPECT_EQ(parse_recorded_space(odd_cache.substr(0, first_end + 1) + "}", "cut").records.size(), 1);
}

TEST_F(Exchange, ARefusedImportStoresNothing) {
  write("other.json", R"({"format_version": 1})");
  expect_error("import other.json", {"other.json", "neither"});
  expect_error("import absent.json", {"absent.json", "No such file"});
  expect_error("import cache.json other.json", {"other.json"});
  expect_error("import cache.json -o spec.json", {"-o", "--profiles"});
  expect_error("import cache.json --profiles cache.json", {"writable folder"});
  expect_error("export", {"no trials", "autotune import"});
}

TEST_F(Exchange, AnExportOfImportedTimesReplaysTheSameAndStaysMarked) {
  ASSERT_EQ(run("import cache.json").status, 0);
  EXPECT_THAT(run("export -o t4.json").err, mentions("5 configs", "unverified"));
  EXPECT_EQ(replayed("t4.json"), replayed("cache.json"));
  const Json document = Json::parse(run("export").out);
  EXPECT_EQ(document, Json::parse(read_file(folder() / "t4.json")));
  EXPECT_EQ(document["metadata"]["imported_from"], "cache.json");
  EXPECT_EQ(document["metadata"]["verified"], false);
  for (const Json& result : document["results"]) EXPECT_EQ(result["verified"], false);
  const Json again = json("import t4.json");
  EXPECT_EQ(again["kernel"], "add");
  EXPECT_EQ(again["device"], "NVIDIA A100-PCIE-40GB");
}

TEST_F(Exchange, AnExportOfMeasuredTrialsKeepsEachStatus) {
  store_measured(1024);
  EXPECT_THAT(run("export scale -o t4.json").err, mentions("6 configs", "Left out 1"));
  const Json trials = replayed("t4.json");
  ASSERT_EQ(trials.size(), status_names.size());
  for (std::size_t i = 0; i < trials.size(); ++i) {
    EXPECT_EQ(trials[i]["status"], std::string(status_names.at(i)));
    EXPECT_EQ(trials[i]["params"]["block_x"], 32 * (i + 1));
    EXPECT_EQ(trials[i]["params"]["ITEMS"], 4);
  }
  EXPECT_DOUBLE_EQ(trials[0]["time_us"].get<double>(), 12.5);
  EXPECT_EQ(json("export -o t4.json")["metadata"]["verified"], true);
  EXPECT_EQ(json("import t4.json")["verified"], false) << "a file's word is not a verification";
}

TEST_F(Exchange, FlagsChooseWhatToExport) {
  store_measured(1024);
  store_measured(2048);
  store_measured(1024, "NVIDIA H200 NVL");
  write("second.json", odd_cache);
  for (const char* line : {"import cache.json", "import second.json"}) ASSERT_EQ(run(line).status, 0);
  const auto chosen = [&](const std::string& flags) { return json("export " + flags)["metadata"]; };
  expect_error("export", {"--size", "scale on NVIDIA H200 at n=2048", "imported from second.json"});
  EXPECT_EQ(chosen("--size 2K")["problem_size"]["n"], 2048);
  EXPECT_EQ(chosen("--gpu sm_90 --size n=2048")["kernel_name"], "scale");
  EXPECT_EQ(chosen("--gpu h200 --size 1024")["device_name"], "NVIDIA H200");
  EXPECT_EQ(chosen("second.json --gpu a100")["imported_from"], "second.json");
  expect_error("export scael", {"scael", "scale on"});
  expect_error("export scale --size 7", {"--size 7", "n=1024"});
  expect_error("export --size 1024 --size 2048", {"once"});
}

TEST_F(Exchange, ExportsValidateAgainstTheSchemaThatKernelTunerShips) {
  const std::string python = python_with("kernel_tuner, jsonschema");
  if (python.empty()) GTEST_SKIP() << "Python cannot import kernel_tuner and jsonschema";
  store_measured(1024);
  for (const char* line :
       {"import cache.json", "export add -o imported.json", "export scale -o measured.json"})
    ASSERT_EQ(run(line).status, 0) << line;
  Json broken = Json::parse(read_file(folder() / "measured.json"));
  broken["results"][0]["invalidity"] = "ok";
  write("broken.json", broken.dump());
  constexpr const char* script = R"(
import importlib.util, json, pathlib, sys, jsonschema
package = pathlib.Path(importlib.util.find_spec("kernel_tuner").origin).parent
for name in sys.argv[1:]:
    document = json.load(open(name))
    schemas = (package / "schema/T4" / document["schema_version"]).glob("*-schema.json")
    validators = [jsonschema.Draft202012Validator(json.loads(path.read_text())) for path in schemas]
    print(name, [error.json_path for validator in validators for error in validator.iter_errors(document)])
)";
  const Ran ran =
      run_command({python, "-c", script, "imported.json", "measured.json", "broken.json"}, {folder()});
  EXPECT_EQ(ran.out, "imported.json []\nmeasured.json []\nbroken.json ['$.results[0].invalidity']\n") << ran;
}

TEST_F(Exchange, EveryPublishedRecordIsImportedReplayedAndExported) {
  if (environment("AUTOTUNE_SPACES").empty())
    GTEST_SKIP() << "AUTOTUNE_SPACES does not name a folder of recorded spaces";
  const fs::path spaces = fs::absolute(environment("AUTOTUNE_SPACES"));
  for (const auto& [name, configs] : std::map<std::string, int>{{"convolution_A100", 4362},
                                                                {"convolution_A100_T4", 4362},
                                                                {"convolution_A4000", 4362},
                                                                {"dedispersion_A100", 11130},
                                                                {"pnpoly_RTX_3090", 4092}}) {
    const fs::path file = spaces / fmt::format("{}.json.gz", name);
    EXPECT_EQ(json(fmt::format("import '{}' --profiles {}", file.string(), name))["configs"], configs);
    EXPECT_EQ(json(fmt::format("export --profiles {} -o t4.json", name))["configs"], configs);
    EXPECT_EQ(read_recorded_space(folder() / "t4.json").records, read_recorded_space(file).records) << name;
    EXPECT_EQ(json(fmt::format("replay '{}' --budget 20", file.string()))["configs"], configs);
  }
  const std::string whole = read_plain_or_gzipped(spaces / "pnpoly_RTX_3090.json.gz");
  write("cut.json", whole.substr(0, whole.rfind("},") + 2));
  EXPECT_EQ(json("import cut.json")["configs"], 4091);
  EXPECT_EQ(json("replay cut.json --budget 20")["configs"], 4091);
}

}  // namespace
}  // namespace autotune::test
