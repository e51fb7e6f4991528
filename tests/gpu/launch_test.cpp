// Config::launch and Config::prepare.
#include <autotune/lookup.hpp>

#include "gpu/device_vector.hpp"
#include "gpu/own_kernels.hpp"
#include "gpu/query.hpp"
#include "gpu/tuning.hpp"
#include "profile/profile_folder.hpp"

namespace autotune::test {
namespace {

using testing::Each;

constexpr int items = 1'000'003;

class Launching : public Tuning {
 public:
  /// A lookup whose winner at every size is `winner`.
  [[nodiscard]] Lookup stored(const KernelConfig& winner, const std::string& shared_bytes = "0",
                              bool cooperative = false) const {
    KernelProfile entry;
    entry.rule.axes = entry.rule.extent = {"n"};
    entry.rule.shared_bytes = shared_bytes;
    entry.rule.cooperative = cooperative;
    entry.baseline = {{{256}, cooperative ? 1 : 0}, 1};
    entry.sizes.push_back({.size = {{"n", items}}, .winners = {{winner, 1, 65536, {}, true}}});
    save_kernel_profile(profiles(), device::visible_gpus().front().model, "k", entry, warn_on_stderr);
    return find("k");
  }
};

TEST_F(Launching, OptsInToLargeSharedMemory) {
  const DeviceFloats y(std::vector<float>(items, 0));
  const Config c = stored({{512}}, "65536")(items);
  ASSERT_EQ(c.launch(own_kernels().needs_64_kib, nullptr, items, y.get()), cudaSuccess);
  EXPECT_THAT(y.read(), Each(512));
}

TEST_F(Launching, FallsBackToTheBaselineIfTheFunctionCannotRunTheWinner) {
  const DeviceFloats y(std::vector<float>(items, 0));
  const Config c = stored({{1024}})(items);
  ASSERT_EQ(c.block.x, 1024U);
  ASSERT_EQ(c.launch(own_kernels().bounded, nullptr, items, y.get()), cudaSuccess);
  EXPECT_THAT(y.read(), Each(256));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(Launching, SkipsEmptyWork) {
  const DeviceFloats y(std::vector<float>(1, 0));
  const Config c = stored({{128}})(0);
  EXPECT_TRUE(c.empty());
  ASSERT_EQ(c.launch(own_kernels().bounded, nullptr, 1, y.get()), cudaSuccess);
  EXPECT_THAT(y.read(), Each(0));
}

TEST_F(Launching, IsCooperativeWhereTheSpecSaysSo) {
  const DeviceFloats y(std::vector<float>(items, 0));
  ASSERT_EQ(stored({{128}, 1}, "0", true)(items).launch(own_kernels().cooperative, nullptr, items, y.get()),
            cudaSuccess);
  EXPECT_EQ(y.read().front(), 2);
}

TEST_F(Launching, AFirstLookupAndLaunchLeaveAStreamCaptureValid) {
  const DeviceFloats y(std::vector<float>(items, 0));
  const device::Stream stream = device::make_stream();
  ASSERT_EQ(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_EQ(stored({{512}}, "65536")(items).launch(own_kernels().needs_64_kib, stream.get(), items, y.get()),
            cudaSuccess);
  cudaGraph_t captured = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream.get(), &captured), cudaSuccess);
  const device::Graph graph(captured);
  cudaGraphExec_t instance = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&instance, graph.get(), 0), cudaSuccess);
  const device::GraphExec executable(instance);
  ASSERT_EQ(cudaGraphLaunch(executable.get(), stream.get()), cudaSuccess);
  EXPECT_THAT(y.read(), Each(512));
}

}  // namespace
}  // namespace autotune::test
