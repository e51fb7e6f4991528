#include "output/csv.hpp"

#include <cmath>

#include "helpers/matchers.hpp"
#include "output/csv_table.hpp"
#include "output/table.hpp"

namespace autotune::test {
namespace {

std::string encoded(std::string_view text) { return Cell::text(text).encoded(); }

RecordedSpace recorded() {
  return {"=k",
          "A100",
          {{"shift", {{-1, "-1"}, {2, "2.5"}}}, {"type", {{0, R"("@half")"}, {1, "[1,2]"}}}},
          {{{-1, 0}, {Status::ok, 7.5}}, {{2, 1}, {Status::compile_error}}}};
}

TEST(Csv, TextIsQuoted) {
  EXPECT_EQ(encoded("a,\"b\"\nc"), "\"a,\"\"b\"\"\nc\"");
  EXPECT_EQ(encoded("n=1, x - y"), R"("n=1, x - y")");
  EXPECT_EQ(encoded(""), "");
}

TEST(Csv, NoTextCanStartAFormulaWhereverASpreadsheetSplitsIt) {
  for (const std::string before : {"", "  ", "\t", "a;", "a; ", "a\t", "a\n", "a\r\n"}) {
    for (const char* formula : {"=1", "+1", "-1", "@SUM(1)", "\uFF1D1"})
      EXPECT_EQ(encoded(before + formula), fmt::format("\"{}'{}\"", before, formula));
  }
  EXPECT_EQ(encoded("a;\"=1"), R"("a;""'=1")");
  EXPECT_EQ(encoded("\r=1"), R"("?=1")");
}

TEST(Csv, NumbersStayNumbers) {
  EXPECT_EQ(Cell::number(-1).encoded(), "-1");
  EXPECT_EQ(Cell::number(INT64_MAX).encoded(), "9223372036854775807");
  EXPECT_EQ(Cell::number(0.1).encoded(), "0.1");
  EXPECT_EQ(Cell::number(HUGE_VAL).encoded(), "");
}

TEST(Csv, EveryRowHasEveryColumn) {
  CsvTable sheet({"a"});
  sheet.add_row();
  sheet.set("a", Cell::number(1));
  sheet.add_row();
  sheet.set("=b", Cell::number(2));
  EXPECT_EQ(sheet.csv(), "\"a\",\"'=b\"\r\n1,\r\n,2\r\n");
  EXPECT_EQ(printable(sheet.csv()), sheet.csv());
}

TEST(Csv, HasARowForEachTrialAndATimeOnlyWhereOneWasMeasured) {
  Trial best{.launch = {{.block = {128}, .params = {{"ITEMS", 4}}}, {8}}};
  Trial wrong = best;
  best.take({Status::ok, {}, {2.5}});
  wrong.take({Status::wrong, "-1 is not 2", {}});
  StoredTrials stored{"k", {"H100", 90, 132}, "580", "graph", "warm", {{{"n", 1024}}, {best, wrong}}};
  EXPECT_THAT(format_csv({{stored}, {}}),
              mentions(R"("time_us","noise","role","size.n","block_x","block_y","block_z","param.ITEMS",)",
                       R"("k","H100","measured","ok",2.5,0,"best, baseline",1024,128,1,1,4,)",
                       R"("k","H100","measured","wrong",,,,1024,)", "\"'-1 is not 2\"\r\n"));
  stored.timer.clear();
  EXPECT_THAT(format_csv({{stored}, {}}), testing::Not(mentions("measured")));
}

TEST(Csv, AReplayIsInItsOrderAndMarkedAsImported) {
  const std::vector<RecordedConfig> tried{{2, 1}, {-1, 0}};
  EXPECT_EQ(format_csv(recorded(), tried),
            R"("kernel","gpu","origin","status","time_us","param.shift","param.type")"
            "\r\n"
            R"("'=k","A100","imported, unverified","compile_error",,2.5,"[1,2]")"
            "\r\n"
            R"("'=k","A100","imported, unverified","ok",7.5,-1,"'@half")"
            "\r\n");
  EXPECT_THAT(format_csv({{}, {{"cache.json", recorded()}}}),
              mentions(R"("imported, unverified","ok",7.5,-1,"'@half","cache.json")"));
}

}  // namespace
}  // namespace autotune::test
