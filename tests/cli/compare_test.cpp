#include "cli/cli.hpp"

namespace autotune::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;

/// `k` at two sizes: the baseline stays at the first, and a winner halves the second.
Json profile() {
  return Json::parse(R"({"format_version": 1, "gpu": {"name": "One", "compute_capability": 90, "sm_count": 4},
    "kernels": {"k": {
      "build": {"compiler": "CUDA 13.0", "architecture": "sm_90", "flags": [], "files": {"k.cu": "1"}, "spec": "1"},
      "rule": {"axes": ["n"], "threads": ["n"]},
      "baseline": {"block": [256, 1, 1], "waves": 0, "params": {}, "blocks_per_sm": 8},
      "sizes": [
        {"size": {"n": 1000}, "measured": {"driver": "580", "timer": "graph", "cache": "warm", "seed": 0},
         "baseline": {"time_us": 2, "noise": 0}, "winners": []},
        {"size": {"n": 1000000}, "measured": {"driver": "580", "timer": "graph", "cache": "warm", "seed": 0},
         "baseline": {"time_us": 200, "noise": 0},
         "winners": [{"block": [128, 1, 1], "waves": 0, "params": {}, "blocks_per_sm": 16,
                      "max_shared_bytes": 0, "time_us": 100, "noise": 0, "portable": true}]}]}}})");
}

class Compare : public Cli {
 protected:
  Compare() { write("a/one.json", profile().dump()); }

  Json& sizes() { return b["kernels"]["k"]["sizes"]; }
  Json& winner() { return sizes()[1]["winners"][0]; }

  /// Of each row, given the exit status.
  std::vector<std::string> changes(int status, const std::string& line = "compare a/one.json b/one.json") {
    write("b/one.json", b.dump());
    answer = json(line, status);
    std::vector<std::string> found;
    for (const Json& row : answer.at("rows")) found.push_back(row.at("change"));
    return found;
  }

  Json b = profile();
  Json answer;
};

TEST_F(Compare, OnlyALossBeyondTheNoiseIsARegression) {
  EXPECT_THAT(changes(0), ElementsAre("same", "same"));
  winner()["time_us"] = 101.9;
  sizes()[0]["baseline"]["time_us"] = 2.09;
  EXPECT_THAT(changes(0), ElementsAre("same", "same"));
  winner()["time_us"] = 105;
  EXPECT_THAT(changes(1), ElementsAre("same", "slower"));
  EXPECT_EQ(answer.at("regressions"), 1);
  EXPECT_EQ(answer["rows"][1].at("ratio"), 1.05);
  EXPECT_THAT(changes(0, "compare b a"), ElementsAre("same", "faster"));
  winner()["noise"] = 0.03;
  EXPECT_THAT(changes(0), ElementsAre("same", "same"));
}

TEST_F(Compare, ALostWinnerIsJudgedByTheBaselineThatReplacesIt) {
  sizes()[1]["winners"].clear();
  b["kernels"]["k"]["build"]["files"]["k.cu"] = "2";
  EXPECT_THAT(changes(1), ElementsAre("same", "slower"));
  const Ran ran = run("compare a b");
  EXPECT_THAT(ran.out,
              ContainsRegex("n=1000000 +block 128 +100.0 us +the baseline +200.0 us +.100.0% +slower"));
  EXPECT_THAT(ran.out, mentions("the winner is lost", "k.cu changed", "1 slower, 1 within noise"));
  sizes()[1]["baseline"]["time_us"] = 100;
  EXPECT_THAT(changes(0), ElementsAre("same", "same"));
}

TEST_F(Compare, WhatOneSideLacksIsListedAndNotJudged) {
  b["kernels"]["other"] = b["kernels"]["k"];
  sizes()[1]["size"]["n"] = 2000000;
  EXPECT_THAT(changes(0), ElementsAre("same", "only_a", "only_b", "only_b", "only_b"));
  EXPECT_TRUE(answer["rows"][1].at("b").is_null());
  EXPECT_THAT(changes(0, "compare a b --kernel k"), ElementsAre("same", "only_a", "only_b"));
  expect_error("compare a b --kernel othr", {"did you mean 'other'"});
}

TEST_F(Compare, TimesTakenInDifferentWaysAreNotJudgedAndNothingJudgedIsNoPass) {
  winner()["time_us"] = 150;
  sizes()[1]["measured"]["cache"] = "cold";
  EXPECT_THAT(changes(0), ElementsAre("same", "unlike"));
  sizes()[0]["measured"]["timer"] = "cupti";
  EXPECT_THAT(changes(2), ElementsAre("unlike", "unlike"));
  const Ran ran = run("compare a b");
  EXPECT_THAT(ran.out, mentions("the timer was graph and is cupti", "the cache was warm and is cold"));
  EXPECT_THAT(ran.err, mentions("--timer", "--cache"));
}

TEST_F(Compare, FoldersPairByGpuAndTwoLoneGpusPairWithAWarning) {
  b["gpu"]["name"] = "Two";
  winner()["time_us"] = 150;
  EXPECT_THAT(changes(1), ElementsAre("same", "slower"));
  EXPECT_THAT(run("compare a b").err, mentions("two GPUs", "One", "Two"));
  write("b/same.json", profile().dump());
  EXPECT_THAT(changes(0, "compare a b"), ElementsAre("same", "same", "only_b", "only_b"));
}

TEST_F(Compare, RefusesWhatItCannotRead) {
  write("empty/notes.txt", "");
  write("damaged/one.json", "{");
  b["format_version"] = 99;
  write("newer.json", b.dump());
  expect_error("compare a", {"two"});
  expect_error("compare a missing.json", {"missing.json"});
  expect_error("compare a empty", {"empty holds no profile"});
  expect_error("compare a damaged", {"one.json"});
  expect_error("compare a newer.json", {"newer.json", "99"});
}

}  // namespace
}  // namespace autotune::test
