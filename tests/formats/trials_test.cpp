#include "helpers/matchers.hpp"
#include "helpers/scratch.hpp"
#include "helpers/scripted_trials.hpp"
#include "profile/profile_folder.hpp"
#include "profile/trials_json.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class TrialsFiles : public Scratch {
 protected:
  TrialsFolder load(const std::string& kernel = {}) {
    return load_trials(profiles(), [&](const std::string& text) { warnings.push_back(text); }, kernel);
  }

  std::vector<std::string> warnings;
};

TEST_F(TrialsFiles, KeepEveryTrialAndTheCounters) {
  StoredTrials saved = scripted_trials("k", 1 << 24, 1, 8);
  saved.report.plain = 3;
  saved.build = {"0123", "CUDA 13.0", "sm_90"};
  saved.report.other_cache = "cold";
  saved.report.trials[3].other_cache_speedup = 1.25;
  saved.report.exact_only = "it is \"wrong\"\nat n=1";
  saved.report.trials[0].launch.config = {{64, 64, 128}, 2, 50, 40, {{"B", -1}, {"A", 7}}};
  const auto read = std::get<StoredTrials>(read_trials(save_trials(profiles(), saved)));

  EXPECT_EQ(format_trials(read), format_trials(saved));
  EXPECT_EQ(read.build, saved.build);
  EXPECT_EQ(read.report.other_cache, "cold");
  EXPECT_EQ(read.report.trials[3].other_cache_speedup, 1.25);
  EXPECT_EQ(read.report.best_counters, saved.report.best_counters);
  EXPECT_EQ(read.report.baseline_counters, saved.report.baseline_counters);
  EXPECT_EQ(read.report.exact_only, saved.report.exact_only);
  ASSERT_THAT(read.report.trials, SizeIs(256));
  for (std::size_t i = 0; i < 256; ++i) {
    EXPECT_EQ(read.report.trials[i].launch.config, saved.report.trials[i].launch.config);
    EXPECT_EQ(read.report.trials[i].time_us(), saved.report.trials[i].time_us());
    EXPECT_EQ(read.report.trials[i].reason, saved.report.trials[i].reason);
  }
}

TEST_F(TrialsFiles, HoldTheLatestTuningOfEachKernelGpuAndSize) {
  StoredTrials other_gpu = scripted_trials("k", 1000);
  other_gpu.gpu.sm_count = 114;
  for (const StoredTrials& stored : {scripted_trials("k", 1000), other_gpu, scripted_trials("k", 2000),
                                     scripted_trials("k.half", 1000), scripted_trials("k_half", 1000)})
    save_trials(profiles(), stored);
  save_trials(profiles(), scripted_trials("k", 2000, 1, 1));

  EXPECT_THAT(list_trials(profiles()), SizeIs(5));
  EXPECT_THAT(load("k").measured.back().report.trials, SizeIs(32));
  EXPECT_THAT(load("k.half").measured, SizeIs(1));
  EXPECT_THAT(ProfileFolder(profiles(), [](const std::string& text) { FAIL() << text; }).names(), IsEmpty());
}

TEST_F(TrialsFiles, NoNameLeavesTheFolder) {
  for (const std::string& name : {std::string("../../up"), std::string("/root"), std::string(1000, 'x')}) {
    EXPECT_EQ(save_trials(profiles(), scripted_trials(name, 1000, 1, 1)).parent_path(),
              profiles() / "trials");
    EXPECT_THAT(load(name).measured, SizeIs(1));
  }
}

TEST_F(TrialsFiles, KeepAnImportedSpaceApartAndMarked) {
  ImportedTrials saved = scripted_import("", 33000);  // more records than a Field takes items
  saved.space.device.clear();
  const fs::path file = save_trials(profiles(), saved);
  EXPECT_THAT(read_file(file).substr(0, 100), mentions(R"("imported":true)", R"("verified":false)"));

  const TrialsFolder folder = load();
  EXPECT_THAT(folder.measured, IsEmpty());
  ASSERT_THAT(folder.imported, SizeIs(1));
  EXPECT_TRUE(folder.imported[0].space.records == saved.space.records);
  EXPECT_EQ(folder.imported[0].space.parameters[0].values, saved.space.parameters[0].values);
}

TEST_F(TrialsFiles, ADamagedOneIsSkippedWithAWarningAndCanBeReplaced) {
  save_trials(profiles(), scripted_trials("sound", 1000, 1, 1));
  const fs::path file = save_trials(profiles(), scripted_trials("k", 1000, 1, 1));
  const std::string text = read_file(file);
  const auto patched = [&](const char* pointer, const Json& value) {
    Json document = Json::parse(text);
    document[Json::json_pointer(pointer)] = value;
    return document.dump();
  };
  for (const std::string& damaged :
       {text.substr(0, text.size() / 2), std::string(), std::string("[]"), patched("/best", 32),
        patched("/finalists/0", -1), patched("/trials", Json::array()), patched("/trials/1/status", "fine"),
        patched("/trials/1/time_us", -1), patched("/imported", true)}) {
    replace_file(file, damaged);
    warnings.clear();
    EXPECT_THAT(load().measured, SizeIs(1));
    EXPECT_THAT(warnings, ElementsAre(mentions(file.string(), "not used")));
  }
  replace_file(file, "{");
  save_trials(profiles(), scripted_trials("k", 1000, 1, 1));
  EXPECT_EQ(read_file(file), text);
}

TEST_F(TrialsFiles, ANewerOneIsRefusedAndKept) {
  const StoredTrials stored = scripted_trials("k", 1000, 1, 1);
  const fs::path file = save_trials(profiles(), stored);
  replace_file(file, R"({"format_version":12,"kernel":"k"})");
  EXPECT_THAT([&] { save_trials(profiles(), stored); }, fails_with<BadInput>("format_version 12", "update"));
  EXPECT_THAT(load().measured, IsEmpty());
  EXPECT_THAT(warnings, ElementsAre(mentions("format_version 12")));
}

}  // namespace
}  // namespace autotune::test
