#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <set>
#include <thread>

#include "formats/schema.hpp"
#include "helpers/matchers.hpp"
#include "profile/journal.hpp"
#include "profile/profile_folder.hpp"
#include "profile/profile_json.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

/// Uses every field.
KernelProfile entry_at(std::int64_t n) {
  const KernelConfig baseline{{256}, 0, -1, 0, {{"ITEMS", 1}, {"FAST", 0}}};
  const KernelConfig best{{32, 4}, 2, 50, 40, {{"ITEMS", 4}, {"FAST", 1}}};
  return {{"CUDA 13.0", "sm_90", {"-DA=1"}, {{"k.cu", "01"}}, "02"},
          {{"n"},
           {"ITEMS"},
           {"FAST"},
           true,
           false,
           {"ceil_div(n, ITEMS)"},
           "block_x * 4",
           {"n > 0"},
           {{"n", Element::int32, "n"}},
           65535,
           {2},
           true},
          {baseline, 8},
          Fallback{best, 16},
          {{{{"n", n}, {"taps", 3}},
            "580.1",
            "graph",
            "cold",
            7,
            {3.5, 0.01},
            {{best, 16, 49152, {2.25, 0.002}, true}},
            "2026-01-31T12:00:00.000000Z"}},
          {},
          {"ns::k<ITEMS>", "add", true, "/project", "src/k.cu", {{"k.cu", "01"}}}};
}

/// Runs `job` in a child process, which exits 0 unless that throws.
pid_t start(const std::function<void()>& job) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    job();
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

int wait_for(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

class Profiles : public Schema {
 protected:
  fs::path save(const std::string& name, const KernelProfile& entry) {
    return save_kernel_profile(profiles(), gpu, name, entry, warn);
  }
  std::vector<StoredProfile> load(const std::string& name) {
    return ProfileFolder(profiles(), warn).entries(name);
  }

  /// A good profile, with one value replaced.
  [[nodiscard]] Json profile_with(const std::string& pointer, const Json& value) const {
    Json document{{"format_version", 2}, {"gpu", json_of(gpu)}, {"kernels", {{"k", json_of(entry_at(1))}}}};
    document[Json::json_pointer(pointer)] = value;
    return document;
  }
  [[nodiscard]] Json::array_t misshapen() const {
    return {profile_with("/format_version", 3),
            profile_with("/gpu/sm_count", 0),
            profile_with("/kernels", 1),
            profile_with("/stray", 1),
            profile_with("/kernels/k/rule/stray", 1),
            profile_with("/kernels/k/baseline/stray", 1),
            profile_with("/kernels/k/sizes/0/winners/0/stray", 1),
            profile_with("/kernels/k/build", Json::object()),
            profile_with("/kernels/k/origin/stray", 1),
            profile_with("/kernels/k/origin/source", "/k.cu"),
            profile_with("/kernels/k/sizes/0/measured/time", "yesterday"),
            profile_with("/kernels/k/rule/axes", Json::array()),
            profile_with("/kernels/k/rule/params/0", "x; y"),
            profile_with("/kernels/k/baseline/block/0", 0),
            profile_with("/kernels/k/baseline/blocks_per_sm", 0),
            profile_with("/kernels/k/sizes/0/winners/0/waves", -1),
            profile_with("/kernels/k/sizes/0/winners/0/portable", "yes"),
            profile_with("/kernels/k/sizes/0/baseline/time_us", nullptr)};
  }

  GpuModel gpu{"NVIDIA H200", 90, 132};
  std::vector<std::string> warnings;
  Warn warn = [this](const std::string& text) { warnings.push_back(text); };
};

TEST_F(Profiles, RoundTrip) {
  const KernelProfile entry = entry_at(100);
  const fs::path file = save("k", entry);
  EXPECT_EQ(file.filename(), "nvidia-h200-sm90-132.json");
  const std::string text = read_file(file);
  const StoredProfile stored = load("k").at(0);
  EXPECT_EQ(stored.gpu, gpu);
  EXPECT_EQ(stored.profile.build, entry.build);
  EXPECT_EQ(stored.profile.rule, entry.rule);
  EXPECT_EQ(stored.profile.sizes.at(0).winners.at(0).config, entry.sizes[0].winners[0].config);
  EXPECT_EQ(json_of(stored.profile), json_of(entry));
  EXPECT_EQ(stored.profile.origin.project, "/project");
  EXPECT_THAT(text, testing::Not(mentions("\"/project")));
  EXPECT_EQ(read_file(save("k", stored.profile)), text);
}

TEST_F(Profiles, SizesMergeWithinABuildAndEveryBuildStays) {
  save("other", entry_at(1));
  for (const std::int64_t n : {300, 100, 200, 100}) save("k", entry_at(n));
  std::vector<std::int64_t> sizes;
  const KernelProfile merged = load("k").at(0).profile;
  sizes.reserve(merged.sizes.size());
  for (const SizeResult& result : merged.sizes) sizes.push_back(result.size[0].value);
  EXPECT_THAT(sizes, ElementsAre(100, 200, 300));
  KernelProfile edited = entry_at(400);
  edited.build.files["k.cu"] = "03";
  save("k", edited);
  ASSERT_THAT(load("k"), SizeIs(2));
  EXPECT_THAT(load("k")[0].profile.sizes, SizeIs(1));
  EXPECT_THAT(load("k")[1].profile.sizes, SizeIs(3));
  save("k", entry_at(500));
  ASSERT_THAT(load("k"), SizeIs(2));
  EXPECT_THAT(load("k")[0].profile.sizes, SizeIs(4)) << "the build that was saved last comes first";
  EXPECT_THAT(load("other"), SizeIs(1));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Profiles, ADamagedBuildSparesTheKernelsOthers) {
  KernelProfile entry = entry_at(1);
  fs::path file;
  for (const char* flag : {"-DA", "-DB", "-DC"}) {
    entry.build.flags = {flag};
    file = save("k", entry);
  }
  const Json sound = read_json(file, UINT32_MAX);
  for (const char* place : {"/kernels/k/rule", "/kernels/k/earlier/0/rule", "/kernels/k/earlier/1/earlier"}) {
    Json damaged = sound;
    damaged[Json::json_pointer(place)] = 1;
    replace_file(file, damaged.dump());
    warnings.clear();
    EXPECT_THAT(load("k"), SizeIs(2)) << place;
    save("k", entry_at(1));
    EXPECT_THAT(load("k"), SizeIs(3)) << place;
    EXPECT_THAT(warnings, ElementsAre(mentions("not used"), mentions("kept as")));
  }
}

TEST_F(Profiles, ABuildIdNeverChangesAndLeavesOutTheToolkitAndTheGpu) {
  KernelProfile entry = entry_at(1);
  EXPECT_EQ(build_id(entry), "1644ed55cdd05394") << "programs and files of trials hold these";
  entry.build.compiler = "CUDA 14.0";
  entry.build.architecture = "sm_80";
  entry.origin = {};
  EXPECT_EQ(build_id(entry), build_id(entry_at(2)));
  EXPECT_NE(key_of(entry), key_of(entry_at(2)));
}

TEST_F(Profiles, EachGpuHasOneFileWhateverItIsCalled) {
  fs::rename(save("k", entry_at(1)), profiles() / "mine.json");
  EXPECT_EQ(save("k", entry_at(2)).filename(), "mine.json");
  for (const GpuModel& other : {GpuModel{"NVIDIA H200", 90, 60}, {"nvidia/h200", 90, 60}}) {
    gpu = other;
    save("k", entry_at(1));
  }
  EXPECT_THAT(load("k"), SizeIs(3));
}

TEST_F(Profiles, EveryEntryOfManyWritersSurvives) {
  constexpr int writers = 12;
  std::vector<pid_t> children(writers);
  for (int i = 0; i < writers; ++i) {
    children[i] = start([&] {
      save("shared", entry_at(i));
      save("own" + std::to_string(i), entry_at(1));
    });
  }
  for (const pid_t child : children) EXPECT_EQ(wait_for(child), 0);
  EXPECT_THAT(ProfileFolder(profiles(), warn).names(), SizeIs(writers + 1));
  EXPECT_THAT(load("shared").at(0).profile.sizes, SizeIs(writers));
}

TEST_F(Profiles, AKillWhileSavingLosesNothingAndBlocksNobody) {
  for (int round = 1; round <= 20; ++round) {
    save("kept", entry_at(round));
    const pid_t child = start([&] {
      for (int i = 0; i < 10000; ++i) save("busy", entry_at(i % 50));
    });
    std::this_thread::sleep_for(std::chrono::microseconds(700 * round));
    kill(child, SIGKILL);
    wait_for(child);
    ASSERT_THAT(load("kept").at(0).profile.sizes, SizeIs(round));
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Profiles, ADamagedFileIsNotUsedAndIsKeptAside) {
  const fs::path file = save("k", entry_at(1));
  const std::string cut = read_file(file).substr(0, 200);
  replace_file(file, cut);
  EXPECT_THAT(load("k"), IsEmpty());
  save("k", entry_at(2));
  ASSERT_THAT(warnings, ElementsAre(mentions(file.string(), "not used"), mentions("kept as")));
  EXPECT_EQ(read_file(warnings[1].substr(warnings[1].rfind("kept as ") + 8)), cut);
  EXPECT_THAT(load("k"), SizeIs(1));
}

TEST_F(Profiles, ADamagedEntryIsNotUsedAndSparesTheOthers) {
  Json::array_t documents = misshapen();
  documents.push_back(profile_with("/kernels/k/rule/grid/0", "system(1)"));
  documents.push_back(profile_with("/kernels/k/sizes/1", json_of(entry_at(1))["sizes"][0]));
  documents.push_back(profile_with("/kernels/k/baseline/block", {1024, 2}));
  for (const Json& document : documents) {
    warnings.clear();
    write("profiles/gpu.json", document.dump());
    EXPECT_THAT(load("k"), IsEmpty()) << document;
    EXPECT_THAT(warnings, ElementsAre(mentions("gpu.json", "not used")));
  }
  save("other", entry_at(1));
  save("k", entry_at(1));
  EXPECT_THAT(load("other"), SizeIs(1));
  EXPECT_THAT(load("k"), SizeIs(1));
}

TEST_F(Profiles, ANewerVersionIsRefusedAndLeftAlone) {
  const fs::path file = save("k", entry_at(1));
  const std::string newer = profile_with("/format_version", 3).dump();
  replace_file(file, newer);
  EXPECT_THAT([&] { require_writable(profiles(), gpu); }, fails_with<BadInput>("format_version 3", "update"));
  EXPECT_THROW(save("k", entry_at(1)), NewerFormat);
  EXPECT_EQ(read_file(file), newer);
}

TEST_F(Profiles, AReadOnlyFolderIsReadAndRefusedForTuning) {
  EXPECT_THAT(load("k"), IsEmpty());
  EXPECT_FALSE(fs::exists(profiles()));
  save("k", entry_at(1));
  fs::permissions(folder(), fs::perms(0755));
  fs::permissions(profiles(), fs::perms(0555));
  const pid_t child = start([&] {
    constexpr uid_t nobody = 65534;  // root may write anywhere
    if ((geteuid() == 0 && setuid(nobody) != 0) || load("k").size() != 1) _exit(2);
    const auto refused = fails_with<BadInput>("cannot write profiles", "--profiles");
    if (!testing::Value([&] { require_writable(profiles(), gpu); }, refused)) _exit(3);
  });
  EXPECT_EQ(wait_for(child), 0);
  fs::permissions(profiles(), fs::perms(0755));
}

TEST_F(Profiles, TheShippedOnesAreReadWhole) {
  const ProfileFolder shipped(source_root() / "profiles", warn);
  EXPECT_THAT(shipped.names(), testing::Contains("add"));
  for (const std::string& name : shipped.names()) EXPECT_FALSE(shipped.entries(name).empty());
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Profiles, TheSchemaDescribesEveryKeyThatIsWritten) {
  const std::string schema = read_file(schema_path("profile"));
  const std::set<std::string> own_names{"k", "k.cu", "n", "taps", "ITEMS", "FAST"};
  const std::function<void(const Json&)> visit = [&](const Json& value) {
    if (!value.is_structured()) return;
    for (const auto& member : value.items()) {
      const std::string& key = member.key();
      if (value.is_object() && !own_names.contains(key)) {
        EXPECT_THAT(schema, mentions('"' + key + "\":"));
      }
      visit(member.value());
    }
  };
  KernelProfile earlier = entry_at(1);
  earlier.build.spec = "03";
  save("k", earlier);
  visit(read_json(save("k", entry_at(1)), UINT32_MAX));
}

TEST_F(Profiles, TheSchemaAgreesWithTheReader) {
  if (!can_validate()) GTEST_SKIP() << "needs Python's jsonschema";
  Json::array_t good{read_json(save("k", entry_at(1)), UINT32_MAX), profile_with("/$schema", "a"),
                     profile_with("/kernels/k/earlier/0", json_of(entry_at(2)))};
  for (const fs::path& file : list_files(source_root() / "profiles", ".json"))
    good.push_back(read_json(file, UINT32_MAX));
  expect_verdicts("profile", good, true);
  expect_verdicts("profile", misshapen(), false);
}

class Journals : public Scratch {
 protected:
  [[nodiscard]] Journal open(const std::string& conditions = "usual", bool afresh = false) const {
    return {folder() / "journals", conditions, afresh};
  }
};

TEST_F(Journals, TheLastOutcomeOfAKeyComesBackUnderTheSameConditions) {
  open().record("a", {Status::ok, {}, {1.5, 2.5}});
  open().record("b", {});
  open().record("b", {Status::wrong, "two\nlines", {}});
  EXPECT_THAT(open().find("a").value().samples_us, ElementsAre(1.5, 2.5));
  EXPECT_EQ(open().find("b").value().status, Status::wrong);
  EXPECT_EQ(open().find("b").value().reason, "two\nlines");
  EXPECT_FALSE(open("another driver").find("a"));
  EXPECT_FALSE(open("usual", true).find("a"));
  EXPECT_FALSE(open().find("a"));
}

TEST_F(Journals, ACutOrAlteredLineIsSkippedAndHarmsNoOther) {
  for (const char* key : {"altered", "whole", "cut"}) open().record(key, {Status::ok, {}, {1.5}});
  const fs::path file = list_files(folder() / "journals", "").at(0);
  std::string text = read_file(file);
  text.replace(text.find("1.5"), 3, "0.5");
  replace_file(file, text.substr(0, text.size() - 5));
  open().record("next", {});
  EXPECT_FALSE(open().find("altered"));
  EXPECT_FALSE(open().find("cut"));
  EXPECT_TRUE(open().find("whole"));
  EXPECT_TRUE(open().find("next"));
}

TEST_F(Journals, OneThatCannotBeWrittenIsNoError) {
  write("journals", "a file in its place");
  open().record("a", {});
  EXPECT_FALSE(open().find("a"));
}

}  // namespace
}  // namespace autotune::test
