// The frozen files of each format version.
#include <set>

#include "capture/capture_file.hpp"
#include "capture/run/run_file.hpp"
#include "capture/run/winners.hpp"
#include "cli/stored.hpp"
#include "profile/profile_json.hpp"
#include "profile/trials_json.hpp"

namespace autotune::test {
namespace {

using Format1 = Cli;
using Format2 = Cli;
using Keys = std::set<std::string>;

fs::path frozen(const std::string& name) { return source_root() / "tests/fixtures/format-1" / name; }
fs::path frozen_profile() { return frozen("made-up-gpu-sm90-100.json"); }

/// Those of every object, or with `under`, of every object that is the value of that key.
void add_keys(const Json& json, Keys& keys, const std::string& under = {}, bool is_wanted = false) {
  if (!json.is_structured()) return;
  for (const auto& member : json.items()) {
    if (json.is_object() && (under.empty() || is_wanted)) keys.insert(member.key());
    add_keys(member.value(), keys, under, member.key() == under);
  }
}

/// Each value of `frozen` but the version must be at the same place in `now`, which may have more.
void expect_whole(const Json& now, Json frozen) {
  frozen.erase("format_version");
  const Json values = frozen.flatten();
  ASSERT_GT(values.size(), 5);
  for (const auto& value : values.items()) {
    const Json::json_pointer place(value.key());
    EXPECT_EQ(now.value(place, Json("lost")), frozen.at(place)) << value.key();
  }
}

Json frozen_json(const fs::path& name) { return read_json(frozen(name), max_profile_bytes); }

TEST_F(Format1, TheSpecsUseEveryKey) {
  Keys described;
  add_keys(read_json(source_root() / "schemas/spec.schema.json", max_spec_bytes), described, "properties");
  ASSERT_GT(described.size(), 30);
  // The first is never written, and the others are newer than these files.
  Keys used{"$schema", "link",   "sample",  "alternatives", "offsets", "surface",     "shape",
            "layered", "filter", "address", "coordinates",  "read",    "misalignment"};
  for (const char* name : {"every.tune.json", "rows.tune.json"}) add_keys(frozen_json(name), used);
  for (const std::string& key : described) EXPECT_TRUE(used.contains(key)) << key;
}

TEST_F(Format1, TheProfilesOpenWhole) {
  for (const fs::path& file : {frozen_profile(), list_files(frozen("stored/profiles"), ".json").at(0)}) {
    ASSERT_EQ(run_autotune({"merge", file, "-o", folder() / file.filename()}).status, 0);
    expect_whole(read_json(folder() / file.filename(), max_profile_bytes), frozen_json(file));
  }
}

TEST_F(Format1, TheTrialsAndTheImportOpenWhole) {
  const std::vector<fs::path> files = list_trials(frozen("stored/profiles"));
  ASSERT_EQ(files.size(), 4);
  for (const fs::path& file : files) {
    const auto format = [](const auto& trials) { return format_trials(trials); };
    expect_whole(Json::parse(std::visit(format, read_trials(file))), frozen_json(file));
  }
  ASSERT_EQ(run_autotune({"merge", frozen("stored/profiles")}).status, 0);
  EXPECT_EQ(list_trials(profiles()).size(), 4);
  EXPECT_EQ(json("export bump --size 4000000").at("results").size(), 4);
}

TEST_F(Format1, TheRunOpensWhole) {
  const fs::path file = list_files(frozen("stored/profiles/runs"), ".json").at(0);
  expect_whole(json_of(read_run(file)), frozen_json(file));
}

TEST_F(Format1, TheShardsMerge) {
  const Json entry = json("merge '" + frozen("stored/shards").string() + "'").at("entries").at(0);
  expect_whole(entry, frozen_json("stored/profiles/nvidia-h100-80gb-hbm3-sm90-132.json")["kernels"]["bump"]);
  const std::vector<StoredTrials> trials = load_trials(profiles(), warn_on_stderr).measured;
  ASSERT_EQ(trials.size(), 2);
  for (const StoredTrials& stored : trials) EXPECT_EQ(stored.report.trials.size(), 4);

  const Json replayed = json("merge '" + frozen("stored/replay-shards").string() + "'");
  EXPECT_EQ(replayed.at("trials").size(), 3);
  EXPECT_EQ(replayed.at("best").at("time_us"), 2500);
}

TEST_F(Format1, TheSpecsOpenWholeAndKeepTheirFingerprints) {
  const Profile profile = read_profile(read_json(frozen_profile(), max_profile_bytes), frozen_profile());
  for (const auto& [file, name] :
       {std::pair("every.tune.json", "every.single"), std::pair("rows.tune.json", "rows")}) {
    const KernelProfile& stored = profile.kernels.at(name).front();
    KernelProfile now = entry_of(frozen(file), profile.gpu);
    now.build.compiler = stored.build.compiler;  // the toolkit may be another
    EXPECT_THAT(differences(stored, now), testing::IsEmpty()) << file;
    EXPECT_EQ(now.baseline.config, stored.baseline.config);
    const Ran ran = run_autotune({"--spec", frozen(file), "--budget", "1"});
    EXPECT_EQ(ran.status, 0) << ran;
  }
}

fs::path frozen2(const std::string& name) { return source_root() / "tests/fixtures/format-2" / name; }

TEST_F(Format2, TheProfileAndTheTrialsOpenWhole) {
  const fs::path profile = list_files(frozen2("profiles"), ".json").at(0);
  // `merge` keeps a profile's path to its project only if the source is there, so the whole project is
  // copied.
  const fs::path project = folder() / "project";
  fs::copy(frozen2(""), project, fs::copy_options::recursive);
  const fs::path merged = project / "profiles/merged.json";
  ASSERT_EQ(run_autotune({"merge", project / "profiles" / profile.filename(), "-o", merged}).status, 0);
  expect_whole(read_json(merged, max_profile_bytes), frozen_json(profile));

  const std::vector<fs::path> files = list_trials(frozen2("profiles"));
  ASSERT_EQ(files.size(), 2);
  for (const fs::path& file : files) {
    const auto format = [](const auto& trials) { return format_trials(trials); };
    expect_whole(Json::parse(std::visit(format, read_trials(file))), frozen_json(file));
  }
}

TEST_F(Format2, TheShardsMerge) {
  const Json entry = json("merge '" + frozen2("shards").string() + "'").at("entries").at(0);
  EXPECT_EQ(entry.at("sizes").size(), 2);
  const std::vector<StoredTrials> trials = load_trials(profiles(), warn_on_stderr).measured;
  ASSERT_EQ(trials.size(), 2);
  for (const StoredTrials& stored : trials) EXPECT_GE(stored.report.trials.size(), 4);
}

TEST_F(Format2, TheCaptureAndTheWinnerOpenWhole) {
  expect_whole(json_of(open_captures(frozen2("captures")).at(0)),
               frozen_json(frozen2("captures/bump/capture.json")));
  const KernelWinners kernel = stored_winners(frozen2("profiles"), warn_on_stderr).at(0);
  expect_whole(json_of(kernel), frozen_json(frozen2("profiles/winners") / kernel.file_name()));
  EXPECT_EQ(read_winner_code(frozen2("profiles"), kernel.winners.at(0)), "made-up code");
}

}  // namespace
}  // namespace autotune::test
