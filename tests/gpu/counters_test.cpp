#include "compile/toolkit.hpp"
#include "gpu/tuning.hpp"
#include "gpu/worker/supervisor.hpp"
#include "helpers/paths.hpp"
#include "profile/counters_json.hpp"

namespace autotune::test {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;
using testing::Optional;

constexpr const char* counted_source = R"(
extern "C" __global__ void stream(long long n, float* y) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < n) y[i] += 1;
}
// Traps on data that an earlier launch has changed.
extern "C" __global__ void once(long long n, float* y) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < n && y[i] > 100) __trap();
  if (i < n) y[i] = 200;
}
)";

auto between(double low, double high) { return Optional(AllOf(Ge(low), Le(high))); }

/// A real worker, driven by hand.
class RealCounters : public Tuning {
 protected:
  void start(Timer timer, const std::string& entry, std::int64_t elements) {
    const Toolkit toolkit = Toolkit::find();
    backend = supervise(program_path(), {0, timer, toolkit.library_dirs}, Seconds(10));
    const GpuSession session = backend->open();
    ASSERT_EQ(session.timer, timer);
    const fs::path cubin = folder() / "k.cubin";
    const Ran compiled = run_command({toolkit.nvcc, "-cubin", "-arch", session.gpu.architecture(), "-o",
                                      cubin, write("k.cu", counted_source)});
    ASSERT_EQ(compiled.status, 0) << compiled;
    kernel = backend->load({read_file(cubin), entry});
    n = elements;
    const Buffer y{.name = "y", .element = Element::float32, .access = Access::inout};
    const Outcome outcome = backend->prepare({{y}, 0, call(256)});
    ASSERT_EQ(outcome.status, Status::ok) << outcome.reason;
  }

  [[nodiscard]] KernelCall call(unsigned block) const {
    const PackedArgument count{std::string(reinterpret_cast<const char*>(&n), sizeof n), {}};
    const PackedArgument y{std::string(sizeof(float*), '\0'), {PackedArgument::Reference{}}};
    return {.kernel = kernel,
            .grid = {static_cast<unsigned>(n / block)},
            .block = {block},
            .parameters = {count, y},
            .counts = {n}};
  }

  Counters count(unsigned block, const TimingMethod& method = {}) {
    Counters counters = backend->count(call(block), method);
    fmt::print("block {}, {} cache: {}\n", block, to_string(method.cache), counters_json(counters).dump());
    return counters;
  }

  std::unique_ptr<Backend> backend;
  int kernel = 0;
  std::int64_t n = 0;
};

/// A machine that keeps its counters from us cannot show more than that it says so.
#define SKIP_WITHOUT_PERMISSION()                                                  \
  try {                                                                            \
    (void)backend->count(call(256), {Cache::warm, true});                          \
  } catch (const Unavailable& error) {                                             \
    if (!testing::Value(error.what(), mentions("INSUFFICIENT_PRIVILEGES"))) throw; \
    GTEST_SKIP() << error.what();                                                  \
  }

TEST_F(RealCounters, ShowWhyANarrowBlockLoses) {
  ASSERT_NO_FATAL_FAILURE(start(Timer::graph, "stream", 1 << 26));
  SKIP_WITHOUT_PERMISSION();
  const Counters wide = count(256);
  for (const auto& share : {wide.achieved_occupancy, wide.dram_share}) EXPECT_THAT(share, between(0.3, 1.02));
  for (const auto& share : {wide.l2_share, wide.sm_share}) EXPECT_THAT(share, between(0.02, 1.02));
  EXPECT_THAT(wide.dram_gb_per_s, between(50, 20'000));
  EXPECT_THAT(wide.l2_gb_per_s, between(50, 40'000));
  ASSERT_FALSE(wide.stalls.empty());
  EXPECT_EQ(wide.stalls.front().reason, "long_scoreboard");
  EXPECT_LE(wide.stalls.front().share, 1.05);
  EXPECT_LT(count(32).achieved_occupancy, wide.achieved_occupancy);
}

TEST_F(RealCounters, AColdCacheSendsTheReadsToDramAndAWarmOneDoesNot) {
  ASSERT_NO_FATAL_FAILURE(start(Timer::graph, "stream", 1 << 19));
  SKIP_WITHOUT_PERMISSION();
  EXPECT_GT(count(256, {Cache::cold}).dram_gb_per_s.value(),
            2 * count(256, {Cache::warm}).dram_gb_per_s.value());
}

TEST_F(RealCounters, EveryPassStartsFromTheSameDataAndCuptiTimesAfterwards) {
  ASSERT_NO_FATAL_FAILURE(start(Timer::cupti, "once", 1 << 20));
  SKIP_WITHOUT_PERMISSION();
  const TimingMethod restored{Cache::warm, true};
  EXPECT_TRUE(count(256, restored).achieved_occupancy);
  const Outcome timed = backend->sample({call(256)}, restored, 3).at(0);
  EXPECT_EQ(timed.status, Status::ok) << timed.reason;
  EXPECT_THAT(timed.samples_us, AllOf(testing::SizeIs(3), testing::Each(testing::Gt(0))));
}

TEST_F(RealCounters, ComeWithEverySizeOfATuning) {
  const Ran ran = run(elementwise("if (i < n) y[i] = 2 * x[i];"),
                      R"({"sizes": ["1M", "4M"], "block": {"x": [128, 256]}, "waves": [0]})", {"--counters"});
  ASSERT_EQ(ran.status, 0) << ran;
  if (testing::Value(ran.err, mentions("INSUFFICIENT_PRIVILEGES"))) GTEST_SKIP() << ran.err;
  const Json results = Json::parse(ran.out).at("results");
  ASSERT_EQ(results.size(), 2);
  for (const Json& result : results) {
    for (const char* role : {"best", "baseline"}) {
      ASSERT_TRUE(result.at(role).contains("counters")) << ran.err;
      EXPECT_GT(result[role]["counters"].at("achieved_occupancy"), 0);
    }
  }
}

}  // namespace
}  // namespace autotune::test
