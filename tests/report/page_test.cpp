#include <cmath>
#include <limits>

#include "helpers/matchers.hpp"
#include "helpers/scripted_trials.hpp"
#include "output/svg_figures.hpp"

namespace autotune::test {
namespace {

using namespace page;
using testing::HasSubstr;
using testing::Not;

Kernel kernel_of(const StoredTrials& stored) {
  return {stored.kernel, stored.gpu, entry_of(stored), {stored}};
}

std::string page_of(const Kernel& kernel) { return render({{kernel}}); }

TEST(Markup, EscapesEveryArgumentThatIsNotMarkup) {
  EXPECT_EQ(html("<p title=\"{}\">{}{}</p>", "\"'", std::string("<&>{}\x1b"), html("<br>")).source(),
            "<p title=\"&#34;&#39;\">&#60;&#38;&#62;{}?<br></p>");
  EXPECT_EQ(shortened("aµb", 2), "a…");
}

TEST(Markup, WritesNumbersAsPeopleReadThem) {
  EXPECT_EQ(count_text(1234567), "1,234,567");
  EXPECT_EQ(count_text(-123), "-123");
  EXPECT_EQ(size_text({{"n", 1 << 24}}), "16M");
  EXPECT_EQ(size_text({{"n", 1000000}}), "1000000");
  EXPECT_EQ(size_text({{"w", 1920}, {"h", 1024}}), "1920×1024");
  EXPECT_EQ(time_text(2.5), "2.50 µs");
}

TEST(Axes, HoldTheirValuesWithAFewTicks) {
  for (const double low : {1.0, 1.3, 7.0, 999.0, 65536.0, 3e7}) {
    for (const double ratio : {1.0, 1.001, 1.5, 4.1, 12.0, 300.0, 1e5}) {
      for (const Axis& axis : {time_axis(low, low * ratio), linear_axis("", low, low * ratio),
                               binary_axis("", low, low * ratio)}) {
        SCOPED_TRACE(fmt::format("'{}' from {} by {}", axis.title, low, ratio));
        EXPECT_LE(axis.low, low * (1 + 1e-9));
        EXPECT_GE(axis.high, low * ratio * (1 - 1e-9));
        EXPECT_THAT(axis.ticks, testing::SizeIs(testing::AllOf(testing::Ge(2), testing::Le(9))));
      }
    }
  }
}

TEST(Page, HasEveryPlotAndSaysWhichAreComputed) {
  const std::string text = page_of(kernel_of(scripted_trials("k", 1 << 24)));
  EXPECT_THAT(text, mentions("Time against block size", "Theoretical occupancy of the same configs",
                             "Speed-up against problem size", "Distance from the bandwidth limit",
                             "Occupancy against block size", "Occupancy against registers",
                             "Occupancy against shared memory", "computed, not measured", "long_scoreboard",
                             "y[1] is 0, and the baseline", "tuned::k(n,", "c.ITEMS"));
  EXPECT_THAT(text, Not(HasSubstr("Block shapes")));
  EXPECT_THAT(text, Not(HasSubstr("does not hold")));
  EXPECT_THAT(page_of(kernel_of(scripted_trials("k", 1 << 24, 2))), HasSubstr("Block shapes"));
}

TEST(Page, BandwidthIsAShareOfTheCopy) {
  StoredTrials stored = scripted_trials("k", 1 << 24);
  stored.report.trials[stored.report.best].timing = Timing{100, 0};
  stored.report.bytes_moved = 150e6;
  EXPECT_THAT(page_of(kernel_of(stored)), mentions("1,500 GB/s", "50% of a copy", ">50%</text>"));
  stored.report.copy_gb_per_s = 0;
  EXPECT_THAT(page_of(kernel_of(stored)), HasSubstr("The limit is not known"));
}

TEST(Page, SaysWhenTheTrialsAreOfAnotherTuningThanTheProfile) {
  Kernel kernel = kernel_of(scripted_trials("k", 1 << 20));
  kernel.profile->sizes[0].baseline.time_us += 1;
  EXPECT_THAT(page_of(kernel), HasSubstr("does not hold"));
  kernel.profile.reset();
  EXPECT_THAT(page_of(kernel), HasSubstr("does not hold"));
}

TEST(Page, LinesToPasteAreValidForAnyName) {
  KernelProfile entry = entry_of(scripted_trials("k", 1 << 20));
  EXPECT_THAT(lookup_lines("scale.float", entry).source(),
              mentions("tuned/scale.hpp", "tuned::scale::float_(n"));
  EXPECT_THAT(lookup_lines("a\"\n", entry).source(), HasSubstr(Html(R"(find("a\"\012"))").source()));
  entry.build.compiler = "in process";
  EXPECT_THAT(lookup_lines("k", entry).source(), HasSubstr("autotune::find"));
}

TEST(Page, ALaunchToPasteOptsInToWhatItNeeds) {
  const Trial trial{.launch = {{.block = {16, 8}, .carveout = 50}, {4}, 49152},
                    .resources = {.static_shared_bytes = 4}};
  EXPECT_THAT(launch_lines(trial).source(),
              mentions("MaxDynamicSharedMemorySize, 49152", "Carveout, 50", "4, dim3(16, 8), 49152"));
  EXPECT_THAT(launch_lines(trial, true).source(),
              HasSubstr("cudaLaunchCooperativeKernel(kernel, dim3(4, 1, 1)"));
}

TEST(Page, ARunsRejectedLaunchesAreNamedWithTheirGrids) {
  EXPECT_THAT(render({.runs = {scripted_run("k")}}), HasSubstr(Html("<<<43691, 96, 384>>>").source()));
}

TEST(Page, DrawsWhateverNumbersAFileHolds) {
  for (const double number : {0.0, -1.0, 1e-300, 1e300}) {
    Kernel kernel = kernel_of(scripted_trials("k", 0, 2));
    kernel.gpu.compute_capability = kernel.trials[0].gpu.compute_capability = number > 0 ? 9999 : 90;
    kernel.profile->sizes[0].winners[0].timing.time_us = number;
    SizeReport& report = kernel.trials[0].report;
    report.bytes_moved = report.copy_gb_per_s = number;
    report.trials[report.best].timing->time_us = number;
    report.trials[report.baseline].timing.reset();
    const std::string text = render({{kernel, kernel}});
    EXPECT_THAT(text, Not(testing::ContainsRegex("[^a-z](nan|inf)[^a-z]"))) << number;
    EXPECT_LT(text.size(), 200'000U);
  }
}

TEST(Page, DoesNotGrowWithTheTrials) {
  const auto bytes = [](int most_items) {
    return page_of(kernel_of(scripted_trials("k", 1 << 24, 1, most_items))).size();
  };
  EXPECT_LT(bytes(640), 80'000U);  // 20,480 trials
  EXPECT_LT(render({.imported = {scripted_import("k", 20000)}}).size(), 25'000U);
}

}  // namespace
}  // namespace autotune::test
