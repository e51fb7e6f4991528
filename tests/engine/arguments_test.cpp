#include <array>
#include <cstddef>
#include <cstring>

#include "engine/engine_fixture.hpp"
#include "engine/spec_formulas.hpp"
#include "helpers/matchers.hpp"
#include "jobs/invocation.hpp"
#include "jobs/spec_validation.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;

template <class T>
T read_as(const PackedArgument& parameter) {
  T value{};
  EXPECT_EQ(parameter.bytes.size(), sizeof value);
  std::memcpy(&value, parameter.bytes.data(), std::min(sizeof value, parameter.bytes.size()));
  return value;
}

class Arguments : public EngineFixture {
 protected:
  Workload workload_of(const std::string& args) {
    const Spec spec = spec_with("{\"args\": " + args + "}");
    const SpecFormulas spec_formulas(spec, 132);
    return spec_formulas.workload(spec_formulas.place(spec.baseline, spec.sizes.front(), 0), 0);
  }

  auto checking(const std::string& args) {
    return [this, args] {
      check_arguments(spec_with("{\"args\": " + args + "}"), provider.function({}).kernel);
    };
  }
};

TEST_F(Arguments, ScalarsHaveTheirTypesBytes) {
  const KernelCall call =
      workload_of(R"([{"type": "int16", "value": -2}, {"type": "float64", "value": "grid_x"},
    {"type": "float16", "value": 1.5}, {"type": "bool", "value": true}, {"null": true},
    {"type": "uint64", "value": 18446744073709551615}])")
          .baseline;
  EXPECT_EQ(read_as<std::int16_t>(call.parameters.at(0)), -2);
  EXPECT_EQ(read_as<double>(call.parameters.at(1)), 4096);
  EXPECT_EQ(read_as<std::uint16_t>(call.parameters.at(2)), 0x3e00);
  EXPECT_TRUE(read_as<bool>(call.parameters.at(3)));
  EXPECT_EQ(read_as<std::uintptr_t>(call.parameters.at(4)), 0);
  EXPECT_EQ(read_as<std::uint64_t>(call.parameters.at(5)), UINT64_MAX);
}

TEST_F(Arguments, AStructIsLaidOutAsTheCompilerWould) {
  struct View {
    char tag;
    struct {
      short rank;
      int length;
    } shape;
    float* data;
    bool last;
  };
  const KernelCall call = workload_of(R"([{"fields": [{"type": "int8", "value": 7},
    {"fields": [{"type": "int16", "value": 2}, {"type": "int32", "value": "n"}]},
    {"type": "float32", "count": "2 * n"}, {"type": "bool", "value": true}]},
    {"packed": true, "fields": [{"type": "int8", "value": 1}, {"type": "int32", "value": 2}]}])")
                              .baseline;
  const auto view = read_as<View>(call.parameters.at(0));
  EXPECT_EQ(std::tuple(view.tag, view.shape.rank, view.shape.length, view.last), std::tuple(7, 2, n, true));
  EXPECT_EQ(call.parameters[0].references.at(0).at, offsetof(View, data));
  EXPECT_THAT(call.counts, ElementsAre(2 * n));
  EXPECT_EQ(call.parameters.at(1).bytes, std::string("\1\2\0\0\0", 5));
}

TEST_F(Arguments, AnAliasAndATextureReferToTheirBuffer) {
  const KernelCall call =
      workload_of(R"([{"alias": "y"}, {"texture": "y"}, {"name": "x", "type": "int32", "count": 1},
    {"name": "y", "type": "float32", "count": "n"}])")
          .baseline;
  EXPECT_EQ(call.parameters.at(0).references.at(0).buffer, 1);
  EXPECT_EQ(call.parameters.at(1).references.at(0).buffer, 1);
  EXPECT_EQ(call.parameters[1].references[0].kind, Argument::Kind::texture);
}

TEST_F(Arguments, ARangeFollowsTheSizeAndMustFitItsType) {
  EXPECT_EQ(workload_of(R"([{"type": "int32", "count": 1, "range": [0, "n"]}])").buffers[0].data.high, n);
  EXPECT_THAT([&] { workload_of(R"([{"name": "i", "type": "int16", "count": 1, "range": [0, "n"]}])"); },
              fails_with<BadInput>("'i'", "int16"));
  EXPECT_THAT([&] { workload_of(R"([{"name": "y", "type": "int16", "count": "-n"}])"); },
              fails_with<BadInput>("'y'", "negative"));
}

TEST_F(Arguments, AreHeldAgainstTheCompiledKernel) {
  const std::string length = R"({"type": "uint32", "value": "n"})";
  const std::string buffer = R"({"type": "float32", "count": "n"})";
  EXPECT_NO_THROW(checking("[" + length + "," + buffer + "]")());
  EXPECT_THAT(checking("[" + length + "]"), fails_with<BadInput>("takes 2 arguments", "int, float*"));
  EXPECT_THAT(checking("[" + length + R"(, {"type": "uint64", "value": 4096}])"),
              fails_with<BadInput>("argument 2", "host pointer"));
  EXPECT_THAT(checking("[" + buffer + "," + buffer + "]"), fails_with<BadInput>("argument 1", "\"value\""));
  EXPECT_THAT(checking(R"([{"type": "float32", "value": 1},)" + buffer + "]"),
              fails_with<BadInput>("argument 1", "to int32"));
  EXPECT_THAT(checking("[" + length + R"(, {"type": "float64", "count": 1}])"),
              fails_with<BadInput>("argument 2", "to float32"));
  EXPECT_THAT(checking(R"([{"null": true},)" + buffer + "]"), fails_with<BadInput>("4 bytes", "describes 8"));
}

TEST(Invocations, RefuseBuffersThatOverlapAndALaunchOfNoThreads) {
  std::array<float, 64> memory{};
  const detail::TuneRequest request{{0},
                                    {{detail::Use::input, memory.data(), 64, "float32"},
                                     {detail::Use::output, &memory[15], 64, "float32"}}};
  EXPECT_THAT([&] { declared_buffers(request); }, fails_with<BadInput>("input1 and output2 overlap"));
  EXPECT_THAT([&] { launch_spec("k", request); }, fails_with<BadInput>("0 threads"));
}

}  // namespace
}  // namespace autotune::test
