#include <numeric>

#include <autotune/lookup.hpp>
#include <autotune/tune.hpp>

#include "gpu/device_vector.hpp"
#include "gpu/inspect.hpp"
#include "gpu/own_kernels.hpp"
#include "gpu/query.hpp"
#include "gpu/tuning.hpp"
#include "helpers/paths.hpp"
#include "support/folders.hpp"

namespace autotune::test {
namespace {

class InProcess : public Tuning {
 protected:
  InProcess() {
    set_environment("PATH", fs::path(program_path()).parent_path().string() + ':' + environment("PATH"));
  }
};

using testing::Each;

constexpr int n = 300'007;

std::vector<float> counting() {
  std::vector<float> values(n);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

TEST_F(InProcess, TheCallersBuffersEndAsTheyBeganAndTheWinnerIsStored) {
  const DeviceFloats x(counting());
  const DeviceFloats y(std::vector<float>(n, 5));
  const Result result = autotune::tune("accumulate", own_kernels().accumulate,
                                       threads(n).input(x.get(), n).inout(y.get(), n), n, x.get(), y.get());
  EXPECT_EQ(x.read(), counting());
  EXPECT_THAT(y.read(), Each(5));
  EXPECT_LE(result.time_us, result.baseline_us);
  EXPECT_EQ(result.config.match, Match::exact);
  EXPECT_EQ(find("accumulate")(n).grid, result.config.grid);

  ASSERT_EQ(result.config.launch(own_kernels().accumulate, nullptr, n, x.get(), y.get()), cudaSuccess);
  EXPECT_EQ(y.read().back(), n + 5);
}

TEST_F(InProcess, TakesATextureAndAnAccessorWhoseOutputIsAlreadyRight) {
  const DeviceFloats x(std::vector<float>(n, 3));
  const DeviceFloats out(std::vector<float>(n, 6));
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {x.get(), {32, 0, 0, 0, cudaChannelFormatKindFloat}, n * sizeof(float)};
  const cudaTextureDesc description{};
  cudaTextureObject_t texture = 0;
  ASSERT_EQ(cudaCreateTextureObject(&texture, &resource, &description, nullptr), cudaSuccess);

  const Config config = autotune::tune("gather.f32", own_kernels().gather, threads(n).output(out.get(), n),
                                       texture, Accessor{n, out.get()})
                            .config;
  EXPECT_NE(config.block.x, 256U);
  EXPECT_GE(config.grid.volume() * config.block.volume(), n) << "a capped grid skips elements";
  EXPECT_EQ(find("gather.f32")(n + 1).match, Match::baseline);
  EXPECT_THAT(out.read(), Each(6));
  cudaDestroyTextureObject(texture);
}

TEST_F(InProcess, VerifiesABufferThatNoArgumentPointsTo) {
  const DeviceFloats y(std::vector<float>(n, 7));
  const auto table = device::make_device_array<float*>(1);
  float* const address = y.get();
  ASSERT_EQ(cudaMemcpy(static_cast<void*>(table.get()), static_cast<const void*>(&address), sizeof address,
                       cudaMemcpyDefault),
            cudaSuccess);
  EXPECT_EQ(
      autotune::tune("table", own_kernels().through_table, threads(n).output(y.get(), n), n, table.get())
          .config.block.x,
      512U);
  EXPECT_THAT(y.read(), Each(7));
}

TEST_F(InProcess, AHostPointerIsNamedBeforeAnyLaunch) {
  const std::vector<float> host = counting();
  const DeviceFloats y(host);
  EXPECT_THAT(
      [&] {
        autotune::tune("accumulate", own_kernels().accumulate, threads(n).inout(y.get(), n), n, host.data(),
                       y.get());
      },
      fails_with<Error>("argument 2", "host pointer", "cudaMalloc"));
  EXPECT_EQ(y.read(), host);
}

TEST_F(InProcess, ABinaryWithNoCodeForThisGpuNamesBothArchitectures) {
  const Gpu gpu = device::visible_gpus().front();
  if (gpu.model.compute_capability < 80) GTEST_SKIP() << "needs a GPU that cannot run sm_75 code";
  const DeviceFloats y(counting());
  EXPECT_THAT([&] { tune_foreign_kernel(y.get()); },
              fails_with<Error>("sm_75", gpu.architecture(), "CMAKE_CUDA_ARCHITECTURES"));
}

TEST_F(InProcess, OtherLoadOnTheGpuGivesAWarning) {
  unsigned long long nanoseconds = 1'500'000'000;
  std::array<void*, 1> arguments{&nanoseconds};
  ASSERT_EQ(cudaLaunchKernel(reinterpret_cast<const void*>(own_kernels().spin), {1}, {1}, arguments.data(), 0,
                             nullptr),
            cudaSuccess);
  const Ran ran = run(elementwise("if (i < n) y[i] = x[i];"), "{}", {"--budget", "1"});
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_THAT(ran.err, mentions("another process is using this GPU"));
}

TEST_F(InProcess, AConfigThatFaultsCostsTheCallerNothingAndBuffersNeedNoDeclaration) {
  const DeviceFloats y(counting());
  EXPECT_NE(autotune::tune("traps", own_kernels().traps, threads(n), n, y.get()).config.block.x, 64U);
  EXPECT_EQ(y.read(), counting());
}

TEST_F(InProcess, AStreamCaptureStaysValid) {
  const DeviceFloats y(counting());
  for (const unsigned flags : {cudaStreamDefault, cudaStreamNonBlocking}) {
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, flags), cudaSuccess);
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    const auto tune = [&] { autotune::tune("traps", own_kernels().traps, threads(n), n, y.get()); };
    if (flags == cudaStreamDefault) {
      EXPECT_THAT(tune, fails_with<Error>("captured"));
    } else {
      EXPECT_NO_THROW(tune());
    }
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess) << flags;
    cudaGraphDestroy(graph);
    cudaStreamDestroy(stream);
  }
}

TEST_F(InProcess, ItWaitsForWorkInANonBlockingStream) {
  const DeviceFloats y(counting());
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  unsigned long long nanoseconds = 300'000'000;
  void* argument = &nanoseconds;
  ASSERT_EQ(cudaLaunchKernel(reinterpret_cast<const void*>(own_kernels().spin), 1, 1, &argument, 0, stream),
            cudaSuccess);
  (void)device::idle_current_device();
  EXPECT_EQ(cudaStreamQuery(stream), cudaSuccess);
  cudaStreamDestroy(stream);
}

}  // namespace
}  // namespace autotune::test
