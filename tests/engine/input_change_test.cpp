#include "engine/input_change.hpp"

#include "engine/engine_fixture.hpp"
#include "helpers/matchers.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;

/// k(int radius, bool flag, const unsigned char* x), which loops up to `radius` and compares x[0] with 65.
class InputChanges : public EngineFixture {
 protected:
  InputChanges() {
    provider.script = [](const KernelConfig&, Compiled& function) {
      function.kernel.entry = "k";
      function.ptx = R"(.entry k(.param .u32 radius, .param .u8 flag, .param .u64 x) {
        .reg .b32 %r<3>; .reg .b64 %rd; .reg .pred %p;
        ld.param.u32 %r0, [radius]; ld.param.u64 %rd, [x];
        again: ld.global.u8 %r1, [%rd]; setp.eq.s32 %p, %r1, 65;
        sub.s32 %r0, %r0, 1; setp.gt.s32 %p, %r0, 0; @%p bra again; })";
    };
  }

  Spec spec = spec_with(R"({"args": [{"name": "radius", "type": "int32", "value": 500},
      {"name": "flag", "type": "bool", "value": true}, {"name": "x", "type": "uint8", "count": "n", "access": "in"}]})");
  LaunchPlanner planner{spec, provider, backend.session.gpu, nullptr};
};

TEST_F(InputChanges, FlipFlagsAndRaiseWhatSteers) {
  const std::vector<InputChange> changes = scalar_changes(planner, spec.baseline);
  EXPECT_THAT(names_in(changes, &InputChange::describe),
              ElementsAre("radius=511", "radius=512", "radius=1023", "radius=1024", "flag=0"));
  KernelCall call = planner.spec_formulas.call(planner.plan(spec.baseline, spec.sizes.front()));
  changes.at(1).apply(spec, call);
  EXPECT_EQ(call.parameters.at(0).bytes, std::string("\0\2\0\0", 4));
}

TEST_F(InputChanges, GiveTheExtremesAndTheCodesConstantsWithinTheRange) {
  const auto values_with = [&](const InputChange& change) {
    std::vector<Buffer> buffers = spec.buffers;
    change.apply(buffers);
    return std::pair(buffers[0].data.low, buffers[0].data.high);
  };
  const std::vector<InputChange> changes = data_changes(planner, spec.baseline);
  ASSERT_EQ(changes.size(), 2);
  EXPECT_THAT(values_with(changes[0]), testing::Pair(255, 256));
  EXPECT_THAT(values_with(changes[1]), testing::Pair(65, 66));

  spec.buffers[0].data = {.kind = Data::Kind::range, .low = 0, .high = 10};
  EXPECT_THAT(values_with(changes[0]), testing::Pair(9, 10));
  EXPECT_THAT(values_with(changes[1]), testing::Pair(0, 10));
}

}  // namespace
}  // namespace autotune::test
