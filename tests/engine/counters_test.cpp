#include "engine/counter_reader.hpp"

#include <cmath>

#include "compile/toolkit.hpp"
#include "engine/engine_fixture.hpp"
#include "gpu/counters_metrics.hpp"
#include "gpu/counters_plan.hpp"
#include "helpers/matchers.hpp"
#include "helpers/sanitizers.hpp"
#include "output/results_json.hpp"
#include "output/terminal.hpp"
#include "profile/counters_json.hpp"

namespace autotune::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

std::string stall(const char* reason, const char* suffix = ".ratio") {
  return fmt::format("smsp__warp_issue_stalled_{}_per_warp_active{}", reason, suffix);
}

TEST(Metrics, OnlyThoseThatTheChipHasAreAskedFor) {
  EXPECT_THAT(device::wanted_metrics({"sm__warps_active", "sm__other", stall("selected", ""),
                                      stall("math_pipe_throttle", ""), stall("mio_throttle_pipe_mio", "")}),
              ElementsAre("sm__warps_active.avg.pct_of_peak_sustained_active", stall("math_pipe_throttle")));
}

TEST(Metrics, BecomeFractionsAndGigabytesAndWhatIsNoNumberIsLeftOut) {
  EXPECT_EQ(device::counters_of({{"sm__warps_active.avg.pct_of_peak_sustained_active", 75},
                                 {"dram__bytes.sum.per_second", 3e12},
                                 {"lts__t_bytes.sum.per_second", NAN}}),
            (Counters{.achieved_occupancy = 0.75, .dram_gb_per_s = 3000}));
}

TEST(Metrics, TheMainStallsAreTheThreeLargestThatMatter) {
  std::map<std::string, double> values{{stall("barrier"), 0.1}, {stall("drain"), 0.01}, {stall("wait"), 0.4}};
  EXPECT_THAT(device::counters_of(values).stalls, ElementsAre(Stall{"wait", 0.4}, Stall{"barrier", 0.1}));
  values.insert({{stall("membar"), 0.2}, {stall("misc"), 0.07}, {stall("selected"), 0.22}});
  EXPECT_THAT(device::counters_of(values).stalls,
              ElementsAre(Stall{"wait", 0.4}, Stall{"membar", 0.2}, Stall{"barrier", 0.1}));
}

// CUPTI plans for any chip with no GPU present, so this checks the metrics' names against NVIDIA's own.
TEST(CounterPlan, CuptiSchedulesEveryFigureFromTuringToBlackwell) {
  if (sanitized) GTEST_SKIP() << "CUPTI loads its planner with RTLD_DEEPBIND, which sanitizers refuse";
  const device::Cupti cupti(Toolkit::find().library_dirs);
  for (const char* chip : {"TU102", "GA100", "AD102", "GH100", "GB100"}) {
    const device::CounterPlan plan(cupti, chip, {});
    std::map<std::string, double> values;
    for (const std::string& metric : plan.metrics()) values[metric] = 1;
    EXPECT_THAT(counters_json(device::counters_of(values)).dump(), Not(mentions("null"))) << chip;
    EXPECT_THAT(plan.metrics(), Contains(stall("long_scoreboard"))) << chip;
    EXPECT_GT(plan.passes(), 0) << chip;
  }
  EXPECT_THAT([&] { device::CounterPlan(cupti, "XY100", {}); },
              fails_with<Unavailable>("cuptiProfilerHostInitialize failed with CUPTI_ERROR"));
}

TEST(CounterPlan, ARefusalSaysHowToGetPermission) {
  EXPECT_THAT(std::string(device::profiling_advice(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)),
              mentions("root", "SYS_ADMIN", "NVreg_RestrictProfilingToAdminUsers=0"));
}

class Counting : public EngineFixture {
 protected:
  Counting() {
    favour(128);
    backend.counters = [this](const Launched& run) {
      counted.push_back(run);
      return Counters{
          .achieved_occupancy = run.block / 512.0, .dram_gb_per_s = 2500, .stalls = {{"wait", 0.5}}};
    };
  }

  void count(const std::string& patch = "{}", Cache cache = Cache::warm) {
    CounterReader reader([&](const std::string& text) { warnings.push_back(text); });
    Job job = job_with(patch);
    job.cache = cache;
    job.counters = &reader;
    Executor executor(backend, backend.session);
    Progress quiet;
    reports = autotune::tune(job, executor, quiet).reports;
  }

  static constexpr const char* two_sizes = R"({"sizes": ["1M", "4M"]})";
  std::vector<Launched> counted;
};

TEST_F(Counting, ReadsTheWinnerAndTheBaselineOnEachSizesOwnData) {
  count(two_sizes);
  ASSERT_EQ(counted.size(), 4);
  EXPECT_EQ(counted.front().n, n);
  EXPECT_EQ(counted.back().n, 4 * n);
  EXPECT_EQ(reports[0].best_counters.value().achieved_occupancy, 0.25);
  EXPECT_EQ(reports[0].baseline_counters.value().achieved_occupancy, 0.5);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Counting, UsesTheMethodOfTheTimingAndReadsABaselineThatStaysOnce) {
  favour(256);
  backend.drift = {Status::wrong, "it drifts", {}};
  count("{}", Cache::cold);
  ASSERT_EQ(counted.size(), 1);
  EXPECT_EQ(counted[0].method.cache, Cache::cold);
  EXPECT_TRUE(counted[0].method.restore_each_launch);
  EXPECT_EQ(reports[0].best_counters.value(), reports[0].baseline_counters.value());
}

TEST_F(Counting, NoPermissionIsOneWarningForTheWholeRun) {
  backend.counters = [](const Launched&) -> Counters { throw Unavailable("run as root"); };
  count(two_sizes);
  EXPECT_THAT(warnings, ElementsAre(mentions("goes on", "run as root")));
  EXPECT_FALSE(reports[1].best_counters);
  EXPECT_THAT(format_report("k", reports[1]), Not(mentions("counters")));
}

TEST_F(Counting, AKernelThatFailsUnderTheProfilerCostsOnlyItsOwnSize) {
  backend.counters = [](const Launched& run) { return run.n == n ? throw Refusal("it hung") : Counters{}; };
  count(two_sizes);
  EXPECT_THAT(warnings, ElementsAre(mentions("k at n=1048576", "it hung")));
  EXPECT_TRUE(reports[1].best_counters);
}

TEST_F(Counting, ShowsInTheTableAndInJson) {
  count();
  EXPECT_THAT(format_report("k", reports[0]), ContainsRegex("best +25% +2500 +- +- +- +- +wait 50%"));
  const Json json = json_of("k", reports[0]).at("baseline").at("counters");
  EXPECT_TRUE(json.at("sm_share").is_null());
  EXPECT_EQ(read_counters(Field(json, "the report")), reports[0].baseline_counters);
}

}  // namespace
}  // namespace autotune::test
