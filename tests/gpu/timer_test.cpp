#include "compile/toolkit.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/tuning.hpp"

namespace autotune::test {
namespace {

using Timers = Tuning;

TEST_F(Timers, CuptiThatIsTakenGivesAWarningAndEvents) {
  const device::GpuBackend::Options options{0, Timer::cupti, Toolkit::find().library_dirs};
  device::GpuBackend other_tool(options);
  ASSERT_EQ(other_tool.open().timer, Timer::cupti);

  device::GpuBackend backend(options);
  const GpuSession session = backend.open();
  EXPECT_EQ(session.timer, Timer::graph);
  EXPECT_THAT(session.warnings, testing::ElementsAre(mentions("CUPTI", "events")));
}

}  // namespace
}  // namespace autotune::test
