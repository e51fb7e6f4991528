// No import takes the place of a different one.
#include <future>

#include "cli/cli.hpp"
#include "profile/trials_file.hpp"

namespace autotune::test {
namespace {

class Imports : public Cli {
 protected:
  /// A Kernel Tuner cache in which the config a=1 took times[0] ms, a=2 took times[1] ms, and so on.
  static std::string cache_of(const Json& problem_size, const std::vector<int>& times) {
    Json cache{{"device_name", "GPU"},
               {"kernel_name", "k"},
               {"problem_size", problem_size},
               {"tune_params_keys", {"a"}}};
    for (std::size_t i = 0; i < times.size(); ++i)
      cache["cache"][std::to_string(i + 1)] = {{"a", i + 1}, {"time", times[i]}};
    return cache.dump();
  }

  /// Imports such a cache from a file called cache.json, and returns the name that it is stored as.
  std::string import_cache(const Json& problem_size, const std::vector<int>& times) {
    write("cache.json", cache_of(problem_size, times));
    return json("import cache.json")["imported_from"];
  }

  /// The first config's time in milliseconds, and the number of configs, by source.
  [[nodiscard]] nlohmann::json stored_imports() const {
    nlohmann::json found;
    for (const ImportedTrials& trials : load_trials(profiles(), warn_on_stderr).imported)
      found[trials.source] = {trials.space.records.begin()->second.time_us / 1000,
                              trials.space.records.size()};
    return found;
  }
};

TEST_F(Imports, AnotherProblemSizeIsKeptBesideTheFirstAndCanBeExported) {
  EXPECT_EQ(import_cache({1024}, {2}), "cache.json");
  EXPECT_EQ(import_cache({64, 64}, {2}), "cache.json@64,64");
  EXPECT_EQ(import_cache({{"n", 8}}, {3}), "cache.json@n=8");
  EXPECT_THAT(run("import cache.json").err, mentions("different import", "cache.json@n=8"));
  EXPECT_EQ(stored_imports().size(), 3);
  EXPECT_EQ(json("export cache.json@64,64")["metadata"]["problem_size"], Json({64, 64}));
}

TEST_F(Imports, OtherTimesAreKeptBesideTheFirst) {
  for (const int time : {2, 3, 4, 3}) import_cache(nullptr, {time});
  EXPECT_EQ(stored_imports(),
            nlohmann::json({{"cache.json", {2, 1}}, {"cache.json#2", {3, 1}}, {"cache.json#3", {4, 1}}}));
}

TEST_F(Imports, ACacheThatHasGrownReplacesItselfAndAShorterCopyChangesNothing) {
  for (const std::vector<int>& times : {std::vector{2}, {2, 5, 6}, {2, 5}})
    EXPECT_EQ(import_cache({1024}, times), "cache.json");
  EXPECT_EQ(stored_imports(), nlohmann::json({{"cache.json", {2, 3}}}));
}

TEST_F(Imports, ParallelImportsAreAllKept) {
  std::vector<std::future<Ran>> imports;
  for (int time = 1; time <= 6; ++time) {
    const fs::path file = write(fmt::format("{}/cache.json", time), cache_of({1024}, {time}));
    imports.push_back(std::async(std::launch::async, [=] { return run_autotune({"import", file}); }));
  }
  for (std::future<Ran>& ran : imports) EXPECT_EQ(ran.get().status, 0);
  EXPECT_EQ(stored_imports().size(), 6);
}

TEST_F(Imports, AMergeKeepsTheImportsOfBothFoldersOnce) {
  import_cache({1024}, {2});
  write("cache.json", cache_of({8192}, {9}));
  ASSERT_EQ(run("import cache.json --profiles other").status, 0);
  for (int repeat = 0; repeat < 2; ++repeat) ASSERT_EQ(run("merge other").status, 0);
  EXPECT_EQ(stored_imports(), nlohmann::json({{"cache.json", {2, 1}}, {"cache.json@8192", {9, 1}}}));
}

TEST_F(Imports, OneThatTheFirstReleaseStoredOpensAndIsNeitherLostNorDoubled) {
  write(
      "profiles/trials/k-4305b1262a38b0a3.json",
      R"({"format_version":1,"kernel":"k","imported":true,"verified":false,"source":"cache.json","device":"GPU","parameters":[{"name":"a","values":[{"key":1,"value":1}]}],
"trials":[
{"keys":[1],"status":"ok","time_us":2000.0}
]})");
  EXPECT_EQ(import_cache({8192}, {9}), "cache.json@8192");
  EXPECT_EQ(import_cache({1024}, {2}), "cache.json");
  EXPECT_EQ(stored_imports(), nlohmann::json({{"cache.json", {2, 1}}, {"cache.json@8192", {9, 1}}}));
}

}  // namespace
}  // namespace autotune::test
