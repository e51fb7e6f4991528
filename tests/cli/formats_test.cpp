// The frozen files of each format version.
#include <set>

#include "cli/stored.hpp"
#include "store/profile_json.hpp"

namespace autotune::test {
namespace {

using Format1 = Cli;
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

void expect_every_key(const std::string& schema, const std::vector<fs::path>& files) {
  Keys described;
  add_keys(read_json(source_root() / "schemas" / schema, max_spec_bytes), described, "properties");
  ASSERT_GT(described.size(), 30);
  Keys used{"$schema"};  // never written
  for (const fs::path& file : files) add_keys(read_json(file, max_spec_bytes), used);
  for (const std::string& key : described) EXPECT_TRUE(used.contains(key)) << key;
}

TEST_F(Format1, TheFilesUseEveryKey) {
  expect_every_key("spec.schema.json", {frozen("every.tune.json"), frozen("rows.tune.json")});
  expect_every_key("profile.schema.json", {frozen_profile()});
}

TEST_F(Format1, TheProfileOpensWhole) {
  ASSERT_EQ(run_autotune({"merge", frozen_profile(), "-o", folder() / "copy.json"}).status, 0);
  EXPECT_EQ(read_json(folder() / "copy.json", max_profile_bytes),
            read_json(frozen_profile(), max_profile_bytes));
}

TEST_F(Format1, TheSpecsOpenWholeAndKeepTheirFingerprints) {
  const Profile profile = read_profile(read_json(frozen_profile(), max_profile_bytes), frozen_profile());
  for (const auto& [file, name] :
       {std::pair("every.tune.json", "every.single"), std::pair("rows.tune.json", "rows")}) {
    const Entry& stored = profile.kernels.at(name);
    Entry now = entry_of(frozen(file), profile.gpu);
    now.build.compiler = stored.build.compiler;  // the toolkit may be another
    EXPECT_THAT(differences(stored, now), testing::IsEmpty()) << file;
    EXPECT_EQ(now.baseline.setting, stored.baseline.setting);
    const Ran ran = run_autotune({"--spec", frozen(file), "--budget", "1"});
    EXPECT_EQ(ran.status, 0) << ran;
  }
}

}  // namespace
}  // namespace autotune::test
