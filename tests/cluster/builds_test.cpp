// A profile keeps every build of a kernel until `prune` drops it.
#include "cluster/projects.hpp"
#include "profile/trials_file.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::Not;
using testing::SizeIs;

/// The project `a` has been tuned, then edited and tuned again, and then tuned with another argument.
class SeveralBuilds : public Projects {
 protected:
  SeveralBuilds() {
    write_project("a", 1, 64);
    tune("a");
    write_project("a", 2, 160);
    tune("a");
    tune("a", "--spec k.json --size 1000 --arg y=0 --set block=[192,256]");
  }

  [[nodiscard]] Json::array_t builds() const {
    const Json latest = json("show k").at("entries").at(0);
    Json::array_t all = latest.value("earlier", Json::array());
    all.insert(all.begin(), latest);
    return all;
  }

  /// The winner of each build, latest first.
  [[nodiscard]] std::vector<int> blocks() const {
    std::vector<int> all;
    for (const Json& entry : builds()) all.push_back(entry["sizes"][0]["winners"][0]["block"][0]);
    return all;
  }

  [[nodiscard]] std::string id_of(std::size_t index) const { return builds().at(index).at("build_id"); }
};

TEST_F(SeveralBuilds, EachKeepsItsResultsAndItsTrials) {
  EXPECT_THAT(blocks(), ElementsAre(192, 160, 64));
  EXPECT_THAT(list_trials(shared_folder()), SizeIs(5));
  EXPECT_THAT(run("show k").out, mentions("an experiment", "Also kept: build " + id_of(2), "k.cuh changed"));
  EXPECT_THAT(run("show k --build " + id_of(2)).out, mentions("block 64"));
  expect_error("show k --build 0123", {"no build has the id"});

  EXPECT_THAT(run("export k").out, mentions("192"));
  EXPECT_THAT(run("export k --size 1000 --build " + id_of(1)).out, mentions("160"));
  EXPECT_THAT(lines_of(run("show k --csv").out), SizeIs(3));
  EXPECT_THAT(run("report k -o -").out, mentions("2 earlier builds", id_of(1)));
  EXPECT_THAT(run("report k -o - --build " + id_of(2)).out, Not(mentions("No trials", "does not hold")));

  ASSERT_EQ(run(fmt::format("merge '{}' --profiles copy", shared_folder().string())).status, 0);
  EXPECT_THAT(list_trials(folder() / "copy"), SizeIs(5));
  const Json rows = json(fmt::format("compare '{}' copy", shared_folder().string())).at("rows");
  ASSERT_THAT(rows, SizeIs(2)) << "the spec's results are compared, and not the experiment's";
  EXPECT_EQ(rows[0]["b"]["block"][0], 160);
}

TEST_F(SeveralBuilds, ASpecIsStaleOnlyIfNoneIsFresh) {
  for (const auto& [version, block] : {std::pair(2, 160), {1, 64}}) {
    write_project("a", version, block);
    EXPECT_THAT(json("check --spec a/k.json").at("entries"), SizeIs(1));
    EXPECT_EQ(run("generate --spec a/k.json --strict").status, 0);
    EXPECT_EQ(json("lookup --spec a/k.json --size 1000 --gpu h100")["block"][0], block);
  }
  write_project("a", 1, 32);
  EXPECT_THAT(run("check --spec a/k.json").out, mentions("no longer lists the winner"));
  write_project("a", 3, 64);
  EXPECT_THAT(json("check --spec a/k.json", 1).at("entries"), SizeIs(1));
}

TEST_F(SeveralBuilds, PruneDropsOnlyWhatItIsAskedTo) {
  write_project("b", 3, 32);
  tune("b");
  expect_error("prune", {"--keep", "--spec", "--build"});
  expect_error("prune --keep 0", {"name it"});
  expect_error("prune kk --keep 1", {"'kk'", "'k'"});
  expect_error("prune --build 0123", {"no build has the id"});
  expect_error("prune --spec a/k.json -DFORGOTTEN", {"every build of k is stale", "FORGOTTEN"}, 1);
  for (const char* flags : {"--keep 1", "--spec a/k.json"})
    EXPECT_THAT(json(fmt::format("prune --dry-run {}", flags)).at("dropped"), SizeIs(2)) << flags;
  EXPECT_THAT(json("prune --keep 1 --gpu a100").at("dropped"), SizeIs(0));
  EXPECT_THAT(blocks(), ElementsAre(32, 192, 160, 64));

  EXPECT_THAT(run("prune --build " + id_of(3)).out, mentions("Dropped k", "2 sizes"));
  EXPECT_THAT(list_trials(shared_folder()), SizeIs(5));
  ASSERT_EQ(run("prune --keep 1").status, 0);
  EXPECT_THAT(blocks(), ElementsAre(32, 160)) << "each project keeps one, and an experiment goes first";
  EXPECT_THAT(list_trials(shared_folder()), SizeIs(4));
  ASSERT_EQ(run("prune k --keep 0").status, 0);
  expect_error("show k", {"no profile has a kernel 'k'"});
  EXPECT_THAT(list_trials(shared_folder()), SizeIs(0));
}

using AfterAnUpgrade = Projects;

TEST_F(AfterAnUpgrade, TrialsOfFormat1StayWithTheirBuild) {
  fs::copy(source_root() / "tests/fixtures/format-1/stored", folder() / "a", fs::copy_options::recursive);
  set_environment("AUTOTUNE_PROFILES", folder() / "a/profiles");
  const std::string old = json("show bump")["entries"][0]["build_id"];
  tune("a", "--spec bump.tune.json --size 1000000 --arg y=0 --set block=[160,256]");
  EXPECT_THAT(json("export bump").at("results"), SizeIs(2));
  EXPECT_THAT(json("export bump --size 1000000 --build " + old).at("results"), SizeIs(4));
  ASSERT_EQ(run("prune --build " + old).status, 0);
  EXPECT_THAT(load_trials(folder() / "a/profiles", warn_on_stderr, "bump").measured, SizeIs(1));
}

}  // namespace
}  // namespace autotune::test
