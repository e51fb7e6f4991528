#include "helpers/matchers.hpp"
#include "output/results_json.hpp"
#include "output/table.hpp"
#include "output/terminal.hpp"

namespace autotune::test {
namespace {

using testing::ContainsRegex;
using testing::Not;

Trial trial(unsigned block, const Outcome& outcome) {
  Trial result{
      .launch = {{{block}}, {1024 / block}}, .resources = {.registers = 16}, .occupancy = {8, 0.5, "warps"}};
  result.take(outcome);
  return result;
}

SizeReport report() {
  return {.size = {{"n", 1024}},
          .trials = {trial(256, {Status::ok, {}, {4}}), trial(128, {Status::ok, {}, {2}}),
                     trial(96, {Status::wrong, "y[3] is 1, expected 2", {}}),
                     trial(64, {Status::compile_error, "In k.cu:\nk.cu(3): error: too small\n^", {}})},
          .best = 1,
          .suggested = 0,
          .finalists = {1, 0},
          .bytes_moved = 8e6};
}

TEST(Report, ShowsTheBestBesideTheBaselineAndWhatWasRejected) {
  const std::string text = format_report("k", report());
  EXPECT_THAT(text, ContainsRegex("best +block 128 +8 +2.00 us +0.0% +2.00x +4000 +16 +50% +warps"));
  EXPECT_THAT(text, ContainsRegex("baseline, occupancy API +block 256 +4 +4.00 us"));
  EXPECT_THAT(text, mentions("k at n=1024: 4 configs", "1 wrong, block 96: y[3] is 1, expected 2",
                             "1 compile_error, block 64: k.cu(3): error: too small\n"));
  EXPECT_THAT(text, Not(mentions("stays")));
}

TEST(Report, SaysWhyTheBaselineStaysOrAWinnerServesOneSize) {
  SizeReport changed = report();
  changed.exact_only = "at n=1 it is wrong";
  EXPECT_THAT(format_report("k", changed), mentions("serves this size alone: at n=1 it is wrong"));
  changed.best = changed.baseline;
  EXPECT_THAT(format_report("k", changed), mentions("Nothing beats the baseline"));
  changed.trials[1].take({Status::wrong, "differs", {}});
  changed.finalists = {0};
  EXPECT_THAT(format_report("k", changed), mentions("Nothing agrees with the baseline", "2 wrong, such as"));
}

TEST(Report, JsonHasATimeOnlyWhereOneWasMeasured) {
  const Json json = json_of("k", report());
  EXPECT_EQ(json.at("size").dump(), R"({"n":1024})");
  EXPECT_THAT(
      json.at("best").dump(),
      testing::StartsWith(
          R"({"grid":[8,1,1],"block":[128,1,1],"shared_bytes":0,"waves":0,"params":{},"status":"ok","time_us":2.0)"));
  EXPECT_EQ(json.at("baseline").at("time_us"), 4);
  EXPECT_EQ(json.at("trials").at(2).at("status"), "wrong");
  EXPECT_TRUE(json["trials"][2].at("time_us").is_null());
}

TEST(Table, AlignsColumnsAndDropsEmptyOnes) {
  EXPECT_EQ(format_table("llrl", {{"a", "", "1", "x"}, {"bcd", "", "200", ""}}),
            "  a      1  x\n  bcd  200\n");
}

TEST(Table, TimesHaveAUnit) {
  EXPECT_EQ(format_time(2.414), "2.41 us");
  EXPECT_EQ(format_time(13000), "13.0 ms");
  EXPECT_EQ(format_time(2.5e6), "2.50 s");
}

TEST(Table, TextFromAFileCannotCommandTheTerminal) { EXPECT_EQ(printable("é\033[2J\rx\r\n"), "é?[2J?x\r\n"); }

}  // namespace
}  // namespace autotune::test
