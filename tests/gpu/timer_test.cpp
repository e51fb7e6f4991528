#include "compile/toolkit.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/tuning.hpp"

namespace autotune::test {
namespace {

using Timers = Tuning;

TEST_F(Timers, CuptiThatIsTakenGivesAWarningAndEvents) {
  const device::GpuBench::Options options{0, Timer::cupti, Toolkit::find().library_dirs};
  device::GpuBench other_tool(options);
  ASSERT_EQ(other_tool.open().timer, Timer::cupti);

  device::GpuBench bench(options);
  const Session session = bench.open();
  EXPECT_EQ(session.timer, Timer::graph);
  EXPECT_THAT(session.warnings, testing::ElementsAre(mentions("CUPTI", "events")));
}

}  // namespace
}  // namespace autotune::test
