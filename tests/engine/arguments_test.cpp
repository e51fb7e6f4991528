#include <array>
#include <cstddef>
#include <cstring>

#include "engine/engine_fixture.hpp"
#include "engine/spec_formulas.hpp"
#include "gpu/cuda.hpp"
#include "helpers/matchers.hpp"
#include "jobs/invocation.hpp"
#include "jobs/journaled_backend.hpp"
#include "jobs/spec_validation.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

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
  EXPECT_TRUE(call.parameters[1].references[0].texture);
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

class Invocations : public testing::Test {
 protected:
  void declare(detail::Use use, std::size_t first, std::size_t count) {
    request.regions.push_back({use, &memory.at(first), count * sizeof(float), "float32"});
  }
  template <class... Args>
  Spec spec_for(const Args&... args) {
    return spec_of("k", request, {nullptr, {detail::argument_value(args)...}, {}});
  }

  std::array<float, 64> memory{};
  detail::TuneRequest request{{16}};
};

TEST_F(Invocations, AnAddressInsideADeclaredBufferGoesToItsGuardedCopy) {
  struct View {
    std::int64_t length;
    float* data;
  };
  declare(detail::Use::output, 0, 16);
  declare(detail::Use::input, 32, 16);
  const Spec spec = spec_for(7, View{16, &memory[2]});
  const SpecFormulas spec_formulas(spec, 1);
  const KernelCall call = spec_formulas.call(spec_formulas.place(spec.baseline, spec.sizes.front(), 0));
  EXPECT_EQ(read_as<int>(call.parameters.at(0)), 7);
  EXPECT_EQ(read_as<View>(call.parameters.at(1)).length, 16);
  const PackedArgument::Reference& reference = call.parameters[1].references.at(0);
  EXPECT_EQ(std::tuple(reference.at, reference.buffer, reference.offset), std::tuple(8U, 0U, 8U));
  EXPECT_FALSE(spec.buffers[0].in_place);
  EXPECT_TRUE(spec.buffers[1].in_place);
}

TEST_F(Invocations, ABufferWhoseEndIsPassedStaysWhereItIs) {
  declare(detail::Use::inout, 0, 16);
  const Spec spec = spec_for(memory.data(), &memory[16]);
  EXPECT_TRUE(spec.buffers[0].in_place);
  EXPECT_EQ(spec.arguments[0].fields.at(0).kind, Argument::Kind::bytes);
}

TEST_F(Invocations, RefuseWhatCannotBeVerified) {
  declare(detail::Use::input, 0, 16);
  EXPECT_THAT([&] { spec_for(); }, fails_with<BadInput>("output() or inout()"));
  declare(detail::Use::output, 15, 16);
  EXPECT_THAT([&] { spec_for(); }, fails_with<BadInput>("input1 and output2 overlap"));
  request.threads = {0};
  EXPECT_THAT([&] { spec_for(); }, fails_with<BadInput>("0 threads"));
}

class Cautious : public EngineFixture {
 protected:
  /// One run of a program that tunes itself. Returns the trial of `block`.
  Trial run_program(unsigned block) {
    const Journal journal(folder() / "journals", "k", false);
    JournaledBackend cautious(backend, journal);
    Executor executor(cautious, backend.session);
    Progress quiet;
    reports = autotune::tune(job_with("{}"), executor, quiet).reports;
    return trial_of(block);
  }

  void fatal_where(const std::function<bool(const Launched&)>& is_fatal) {
    backend.status = [this, is_fatal](const Launched& run) {
      if (!is_fatal(run)) return Status::ok;
      fatal.push_back(run);
      throw device::KernelFault("an illegal address");
    };
  }

  std::vector<Launched> fatal;
};

TEST_F(Cautious, AFatalConfigIsNeverTriedTwice) {
  fatal_where([](const Launched& run) { return run.block == 128; });
  EXPECT_THAT([&] { run_program(128); }, fails_with<Refusal>("block 128", "run the program again"));
  EXPECT_EQ(run_program(128).status, Status::fault);
  EXPECT_THAT(fatal, SizeIs(1));
}

TEST_F(Cautious, OneThatEndsARaceIsFoundByRacingEachAlone) {
  fatal_where([](const Launched& run) { return run.block == 128 && run.in_race; });
  EXPECT_THAT([&] { run_program(128); }, fails_with<Refusal>("a race"));
  EXPECT_THAT([&] { run_program(128); }, fails_with<Refusal>("block 128"));
  EXPECT_EQ(run_program(128).status, Status::fault);
  EXPECT_EQ(trial_of(64).status, Status::ok);
}

TEST_F(Cautious, TheBaselineAlwaysGetsAnotherTry) {
  fatal_where([&](const Launched&) { return backend.screened.size() == 1 && fatal.empty(); });
  EXPECT_THAT([&] { run_program(256); }, fails_with<Refusal>("block 256"));
  EXPECT_EQ(run_program(256).status, Status::ok);
}

}  // namespace
}  // namespace autotune::test
