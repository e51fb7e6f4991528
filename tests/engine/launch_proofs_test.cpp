#include "engine/launch_proofs.hpp"

#include "engine/engine_fixture.hpp"

namespace autotune::test {
namespace {

class Replacing : public EngineFixture, public testing::WithParamInterface<bool> {};

TEST_P(Replacing, OnlyAKernelThatNeverWaitsMayGainRegisters) {
  const bool may_wait = GetParam();
  provider.script = [&](const KernelConfig&, Compiled& function) {
    function.kernel.may_wait = may_wait;
    function.kernel.is_self_contained = true;
  };
  Spec spec = spec_with("{}");
  spec.is_captured = true;
  const LaunchPlanner planner{spec, provider, backend.session.gpu, nullptr};
  const Values size = spec.sizes.front();
  const Trial baseline{.launch = planner.spec_formulas.place(spec.baseline, size, 0).launch,
                       .resources = {.registers = 24}};
  Trial bounded = baseline;
  bounded.launch.config.bounds = {256, 1};
  EXPECT_TRUE(can_replace_in_program(planner, bounded, baseline, size));
  bounded.resources.registers = 32;
  EXPECT_EQ(can_replace_in_program(planner, bounded, baseline, size), !may_wait);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Replacing, testing::Bool());

}  // namespace
}  // namespace autotune::test
