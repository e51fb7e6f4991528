#include "engine/input_change.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "engine/engine_fixture.hpp"
#include "engine/probes.hpp"
#include "engine/spare_buffers.hpp"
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

/// k(int n, int flag, int pitch, float* y, float* extra), which writes y[i * pitch] and, with the flag,
/// extra[i].
class OtherPaths : public EngineFixture {
 protected:
  OtherPaths() {
    provider.script = [](const KernelConfig&, Compiled& function) {
      function.kernel.entry = "k";
      function.ptx =
          R"(.entry k(.param .u32 n, .param .u32 flag, .param .u32 pitch, .param .u64 y, .param .u64 extra) {
        .reg .b32 %r<4>; .reg .b64 %rd<3>; .reg .pred %p<2>; .reg .f32 %f;
        ld.param.u32 %r0, [n]; ld.param.u32 %r1, [flag]; ld.param.u32 %r2, [pitch];
        ld.param.u64 %rd0, [y]; ld.param.u64 %rd1, [extra]; mov.u32 %r3, %tid.x;
        setp.ge.s32 %p0, %r3, %r0; @%p0 bra end;
        mul.wide.s32 %rd2, %r3, %r2; add.s64 %rd0, %rd0, %rd2; st.global.f32 [%rd0], %f;
        setp.eq.s32 %p1, %r1, 0; @%p1 bra end; st.global.f32 [%rd1], %f;
        end: ret; })";
    };
  }

  [[nodiscard]] Spec spec_with_extra(const std::string& extra) const {
    return spec_with(
        R"({"sizes": [{"blocks_x": 4096}], "threads": null, "waves": null, "grid": ["blocks_x"], "args": [
        {"name": "n", "type": "int32", "value": 100}, {"name": "flag", "type": "int32", "value": 1},
        {"name": "pitch", "type": "int32", "value": 1}, {"name": "y", "type": "float32", "count": 100},
        {"name": "extra", )" +
        extra + "}]}");
  }

  /// Describes the probes of a wider block that run at the tuned size or on spare buffers, with usual data.
  std::vector<std::string> probes_of(const Spec& spec) {
    LaunchPlanner planner{spec, provider, backend.session.gpu, nullptr};
    Trial trial{{spec.baseline}};
    trial.launch.config.block.x = 512;
    std::vector<std::string> texts;
    for (const Probe& probe :
         plan_probes(planner, trial, spec.sizes.front(), 10, backend.session.free_bytes)) {
      if (probe.data == TestData{} && probe.buffers != Probe::Buffers::zeros_for_pointers &&
          (probe.has_spare_buffers() || probe.size == spec.sizes.front()))
        texts.push_back(to_string(probe.size) + ' ' + probe.change.describe() +
                        (probe.has_spare_buffers() ? "+" : ""));
    }
    return texts;
  }
};

TEST_F(OtherPaths, AFlagFlipsAtTheTunedSizeAndABoundOutgrowsTwoBlocks) {
  EXPECT_THAT(probes_of(spec_with_extra(R"("type": "float32", "count": 1)")),
              ElementsAre("blocks_x=2 n=65536+", "blocks_x=4096 flag=0"));
}

TEST_F(OtherPaths, AScalarThatTheLaunchDecidesAndABoundThatKeepsAWiderBlockBusyStay) {
  Spec spec = spec_with_extra(R"("type": "float32", "count": 1)");
  spec.arguments.at(0).value = std::string("\0\4\0\0", 4);
  spec.arguments.at(1).kind = Argument::Kind::expression;
  spec.arguments.at(1).value = "block_x > 32";
  EXPECT_THAT(probes_of(spec), ElementsAre());
}

TEST_F(OtherPaths, APointerThatIsNullOrSharedGetsABufferOfItsOwn) {
  for (const char* extra : {R"("null": true)", R"("alias": "y")"}) {
    const Spec spec = spec_with_extra(extra);
    EXPECT_THAT(probes_of(spec), testing::IsSupersetOf({"blocks_x=4096 +", "blocks_x=4096 flag=0+"}));
    LaunchPlanner planner{spec, provider, backend.session.gpu, nullptr};
    const Spec spare = with_spare_buffers(planner);
    const SpecFormulas formulas(spare, 132);
    const KernelCall call = formulas.call(formulas.place(spare.baseline, spare.sizes.front(), 1));
    EXPECT_THAT(call.counts, ElementsAre(1 << 23, 1 << 23));
    EXPECT_EQ(call.parameters.at(4).references.at(0).buffer, 1);
    EXPECT_TRUE(spare.buffers.at(1).is_compared());
    EXPECT_EQ(spare.buffers.at(1).element, Element::float32);
  }
}

TEST_F(OtherPaths, AnAliasOfAnArrayOfStructsGetsItsOwnFields) {
  const Spec spec = spec_with(R"({"args": [{"type": "int32", "value": "n"}, {"type": "int32", "value": 1},
      {"type": "int32", "value": 1}, {"name": "y", "count": "n", "fields": [
        {"name": "position", "type": "float3"}, {"name": "mass", "type": "float32"}]}, {"name": "extra", "alias": "y"}]})");
  LaunchPlanner planner{spec, provider, backend.session.gpu, nullptr};
  const Spec spare = with_spare_buffers(planner);
  ASSERT_THAT(names_in(spare.buffers, &Buffer::name),
              ElementsAre("y", "y.position", "y.mass", "extra", "extra.position", "extra.mass"));
  EXPECT_EQ(spare.arguments.at(4).buffer, 3);
  EXPECT_EQ(spare.buffers[5].field, (FieldPlace{3, 12}));
  EXPECT_TRUE(spare.buffers[5].is_compared());
}

TEST_F(OtherPaths, ASparseMatrixGetsMoreRowsOfTheSameLength) {
  const Spec spec = spec_with_extra(R"("type": "int32", "count": 1025, "offsets": 65536)");
  LaunchPlanner planner{spec, provider, backend.session.gpu, nullptr};
  const Spec spare = with_spare_buffers(planner);
  const SpecFormulas formulas(spare, 132);
  const Workload workload = formulas.workload(formulas.place(spare.baseline, spare.sizes.front(), 1), 0);
  EXPECT_EQ(workload.baseline.counts.at(1), 128 * 1024 + 1);
  EXPECT_EQ(workload.buffers.at(1).data.high, 128 * 65536);
}

TEST_F(OtherPaths, AnUnorderedOutputStartsWithRandomValues) {
  for (const char* start : {R"("access": "out")", R"("fill": 0)"}) {
    const Spec spec =
        spec_with_extra(R"("type": "int32", "count": 9, "compare": "unordered", )" + std::string(start));
    EXPECT_THAT(probes_of(spec),
                testing::Contains("blocks_x=4096 random values in 'extra' before the launch"));
    std::vector<Buffer> buffers = spec.buffers;
    InputChange{InputChange::Kind::random_start, "extra"}.apply(buffers);
    EXPECT_EQ(buffers.at(1).data, Data{});
  }
}

TEST_F(InputChanges, GiveAFloatTheFactorsThatTakeAnotherPath) {
  provider.script = [](const KernelConfig&, Compiled& function) {
    function.kernel.entry = "k";
    function.ptx = R"(.entry k(.param .f32 alpha, .param .f32 beta, .param .f32 scale, .param .f32 gain) {
      .reg .f32 %f<4>; .reg .pred %p;
      ld.param.f32 %f0, [alpha]; ld.param.f32 %f1, [beta]; ld.param.f32 %f2, [scale]; ld.param.f32 %f3, [gain];
      setp.eq.f32 %p, %f2, 0f00000000; ret; })";
  };
  const Spec floats = spec_with(R"({"args": [{"name": "alpha", "type": "float32", "value": 1},
      {"name": "beta", "type": "float32", "value": 0}, {"name": "scale", "type": "float32", "value": 3},
      {"name": "gain", "type": "float32", "value": 3}, {"type": "float32", "count": "n"}]})");
  LaunchPlanner floats_planner{floats, provider, backend.session.gpu, nullptr};
  EXPECT_THAT(
      names_in(flag_changes(floats_planner, floats.baseline, floats.sizes.front()), &InputChange::describe),
      ElementsAre("alpha=0.5", "beta=0.5", "scale=0", mentions("every float")));
  KernelCall call = floats_planner.spec_formulas.call(
      floats_planner.spec_formulas.place(floats.baseline, floats.sizes.front(), 1));
  InputChange{InputChange::Kind::ordinary_factors}.apply(floats, call);
  const auto value_of_float = [](const PackedArgument& parameter) {
    float value = 0;
    std::memcpy(&value, parameter.bytes.data(), sizeof value);
    return value;
  };
  std::vector<float> values(4);
  std::ranges::transform(call.parameters | std::views::take(4), values.begin(), value_of_float);
  EXPECT_THAT(values, ElementsAre(0.5, 0.6875, 3, 3));
  EXPECT_THAT(names_in(captured_scalar_changes(floats), &InputChange::describe),
              ElementsAre("alpha=0.5", "beta=0.5"));
}

}  // namespace
}  // namespace autotune::test
