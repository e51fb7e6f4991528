#include "interop/recorded_file.hpp"

#include <zlib.h>

#include <string>

#include "helpers/matchers.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

class RecordedSpaceFile : public Scratch {
 protected:
  RecordedSpace read(const std::string& text) { return read_recorded_space(write("space.json", text)); }

  std::string gzipped(const std::string& text) {
    const fs::path path = folder() / "packed";
    gzFile file = gzopen(path.c_str(), "wb");
    gzputs(file, text.c_str());
    gzclose(file);
    return read_file(path);
  }

  /// The record of a cache's one entry, which has these fields beside its parameter.
  Record cached(const std::string& fields, const std::string& header = "") {
    return read("{" + header + R"("tune_params_keys": ["x"], "cache": {"1": {"x": 1, )" + fields + "}}}")
        .records.at({1});
  }

  Record t4(const std::string& fields, const std::string& unit = "miliseconds") {
    return read(R"({"metadata": {"timeunit": ")" + unit + R"("}, "results": [{"configuration": {"x": 1}, )" +
                fields + "}]}")
        .records.at({1});
  }
};

const std::string open_cache = R"({"device_name": "", "kernel_name": "k {\"NaN", "problem_size": "n",
  "tune_params_keys": ["y", "x"], "objective": ["time"], "cache": {
  "1,32": {"y": 1, "x": 32, "time": 2.5, "times": [9, 9]},
  "2,64": {"y": 2, "x": 64, "time": 1})";

TEST_F(RecordedSpaceFile, ACacheGivesTimeAndNotTheMeanOfTimes) {
  const RecordedSpace space = read(open_cache + "}}");
  EXPECT_EQ(space.kernel, "k {\"NaN");
  EXPECT_EQ(space.parameters.at(0).name, "x");
  EXPECT_THAT(space.records, ElementsAre(Pair(RecordedConfig{32, 1}, Record{Status::ok, 2500}),
                                         Pair(RecordedConfig{64, 2}, Record{Status::ok, 1000})));
}

TEST_F(RecordedSpaceFile, AnInterruptedOrGzippedCacheReadsLikeAWholeOne) {
  const auto whole = read(open_cache + "}}").records;
  for (const char* end : {"}}", ",", ",\n", ""}) {
    EXPECT_EQ(read(open_cache + end).records, whole) << end;
    EXPECT_EQ(read(gzipped(open_cache + end)).records, whole) << end;
  }
}

TEST_F(RecordedSpaceFile, KnowsEveryMarkOfFailureInACache) {
  for (const char* time : {"1e20", "100000000000000000000", "\"RuntimeFailedConfig\"", "NaN", "Infinity",
                           "-Infinity", "null", "0", "-1"}) {
    EXPECT_EQ(cached(std::string("\"time\": ") + time), Record{Status::fault}) << time;
  }
  EXPECT_EQ(cached(R"("time": "CompilationFailedConfig")"), Record{Status::compile_error});
  EXPECT_EQ(cached(R"("__error__": "InvalidConfig")"), Record{Status::unlaunchable});
  EXPECT_EQ(cached(R"("time": 1, "__error__": true)"), Record{Status::fault});
  EXPECT_EQ(cached(R"("GB/s": "InvalidConfig")", R"("objective": "GB/s",)"), Record{Status::unlaunchable});
  EXPECT_EQ(cached(R"("GB/s": 1e20)", R"("objective": ["time", "GB/s"],)"), Record{Status::fault});
}

TEST_F(RecordedSpaceFile, NumbersTheValuesThatAreNotIntegers) {
  const RecordedSpace space = read(R"({"tune_params_keys": ["a", "b", "c", "d"], "cache": {
    "0": {"a": "half", "b": 2, "c": true, "d": [1, 2], "time": 1},
    "1": {"a": "float", "b": 0.5, "c": false, "d": null, "time": 2}}})");
  EXPECT_THAT(space.parameters[0].values, ElementsAre(Pair(0, "\"float\""), Pair(1, "\"half\"")));
  EXPECT_THAT(space.parameters[1].values, ElementsAre(Pair(0, "0.5"), Pair(1, "2")));
  EXPECT_THAT(space.parameters[2].values, ElementsAre(Pair(0, "false"), Pair(1, "true")));
  EXPECT_THAT(space.parameters[3].values, ElementsAre(Pair(0, "null"), Pair(1, "[1,2]")));
  EXPECT_EQ(space.records.at({1, 1, 1, 1}).time_us, 1000);
}

TEST_F(RecordedSpaceFile, T4TimesTakeTheirUnits) {
  const std::string measured = R"("invalidity": "correct", "times": {"compilation": 7, "runtimes": [9]},
    "measurements": [{"name": "power", "value": 3, "unit": "W"}, {"name": "time", "value": 2, "unit": ""}])";
  EXPECT_EQ(t4(measured).time_us, 2000);
  EXPECT_EQ(t4(measured, "seconds").time_us, 2e6);
  EXPECT_EQ(t4(R"("measurements": [{"name": "time", "value": 2, "unit": "us"}])").time_us, 2);
  EXPECT_EQ(t4(R"("times": {"runtimes": [1, 2]})").time_us, 1500);
  EXPECT_THAT([&] { t4(measured, "days"); }, fails_with<BadInput>("space.json", "'days'"));
}

TEST_F(RecordedSpaceFile, T4UnitsAreKnownInEverySpelling) {
  const std::map<std::string, double> units{
      {"ps", 1e-6},   {"Nanoseconds", 1e-3}, {"Microseconds", 1}, {"\u00b5s", 1},   {"usec", 1},
      {"msecs", 1e3}, {"Millisecond", 1e3},  {"S", 1e6},          {"minutes", 6e7}, {"h", 3.6e9}};
  for (const auto& [unit, microseconds] : units) {
    EXPECT_EQ(t4(R"("times": {"runtimes": [1]})", unit).time_us, microseconds) << unit;
    EXPECT_EQ(t4(R"("measurements": [{"name": "time", "value": 1, "unit": ")" + unit + "\"}]").time_us,
              microseconds)
        << unit;
  }
}

TEST_F(RecordedSpaceFile, AT4TimeIsFoundUnderOtherNames) {
  const auto with_objective = [&](const std::string& name, const std::string& unit,
                                  const std::string& file_unit = "") {
    return t4(fmt::format(R"("objectives": ["{0}"], "times": {{"runtimes": [9]}}, "measurements": [
      {{"name": "compile_time", "value": 7, "unit": "s"}}, {{"name": "{0}", "value": 25, "unit": "{1}"}}])",
                          name, unit),
              file_unit)
        .time_us;
  };
  EXPECT_EQ(with_objective("TotalDuration", "Microseconds"), 25);
  EXPECT_EQ(with_objective("Cost", "Seconds", "ms"), 25e6);
  EXPECT_EQ(with_objective("kernel_time", "", "us"), 25);
  EXPECT_EQ(with_objective("energy", "J", "us"), 9);
  EXPECT_EQ(t4(R"("measurements": [{"name": "KernelDuration", "value": 2, "unit": "us"}])").time_us, 2);
  EXPECT_THAT([&] { with_objective("TotalDuration", "Ticks", "ms"); },
              fails_with<BadInput>("'Ticks'", "convert"));
  EXPECT_THAT([&] { with_objective("Cost", "Ticks"); }, fails_with<BadInput>("'Ticks'", "timeunit"));
}

TEST_F(RecordedSpaceFile, T4FailuresKeepTheirKind) {
  EXPECT_EQ(t4(R"("invalidity": "compile")").status, Status::compile_error);
  EXPECT_EQ(t4(R"("invalidity": "runtime")").status, Status::fault);
  EXPECT_EQ(t4(R"("invalidity": "timeout")").status, Status::timeout);
  EXPECT_EQ(t4(R"("invalidity": "constraints")").status, Status::unlaunchable);
  EXPECT_EQ(t4(R"("invalidity": "correctness", "times": {"runtimes": [1]})").status, Status::wrong);
}

TEST_F(RecordedSpaceFile, ARepeatedConfigKeepsItsFirstRecord) {
  const RecordedSpace space = read(R"({"results": [{"configuration": {"x": 1}, "times": {"runtimes": [2]}},
                                                   {"configuration": {"x": 1}, "times": {"runtimes": [1]}}]})");
  EXPECT_THAT(space.records, ElementsAre(Pair(RecordedConfig{1}, Record{Status::ok, 2000})));
}

TEST_F(RecordedSpaceFile, ABadFileIsNamedWithItsFault) {
  const auto expect_refused = [&](const std::string& text, const std::string& cause) {
    EXPECT_THAT([&] { read(text); }, fails_with<BadInput>("space.json", cause)) << text.substr(0, 80);
  };
  const std::string header = R"({"tune_params_keys": ["x"], "cache": )";
  const std::string deep = std::string(100000, '[') + std::string(100000, ']');
  expect_refused("", "is empty");
  expect_refused("\n\nhello", "line 3");
  expect_refused("[1]", "neither");
  expect_refused(R"({"ConfigurationSpace": {}})", "T1");
  expect_refused(R"({"cache": {}})", "tune_params_keys");
  expect_refused(R"({"results": [{}]})", "configuration");
  expect_refused(header + "{", "no configs");
  expect_refused(header + "3}", "is number");
  expect_refused(header + R"({"1": {"x": 1}}})", "\"1\" has no time");
  expect_refused(header + R"({"1": {"time": 1}}})", "'x'");
  expect_refused(header + R"({"1": {"x": 1, "ti)", "parse error");
  expect_refused(header + R"({"1": {"time": 1, "x": )" + deep + "}}}", "nests deeper");
  expect_refused(gzipped(open_cache).substr(0, 40), "cut short");
  EXPECT_THAT([&] { read_recorded_space(folder() / "absent"); },
              fails_with<BadInput>("absent", "No such file"));
  EXPECT_THAT([&] { read_recorded_space(folder()); }, fails_with<BadInput>("directory"));
}

}  // namespace
}  // namespace autotune::test
