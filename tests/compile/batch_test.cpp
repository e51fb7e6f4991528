// Instances of a template that share one run of nvcc's front end.
#include "compile/compiling.hpp"
#include "compile/source_provider.hpp"

namespace autotune::test {
namespace {

class Batches : public Compiling {
 protected:
  /// Makes the spec that of k<N>, and returns the configs of k<1> to k<4>.
  std::vector<KernelConfig> instances() {
    spec.kernel = "k<N>";
    spec.rule.params = {"N"};
    spec.baseline.params = {{"N", 1}};
    return {{.params = {{"N", 1}}}, {.params = {{"N", 2}}}, {.params = {{"N", 3}}}, {.params = {{"N", 4}}}};
  }

  /// Compiles the instances as tuning would, and checks each against nvcc alone. Returns which came from a
  /// batch.
  std::string batched_instances(const std::string& text) {
    source(text);
    const std::vector<KernelConfig> configs = instances();
    const SourceUnit source = unit();
    SourceProvider provider(source, spec.baseline, pool, target());
    for (const KernelConfig& config : configs) provider.prefetch(config);
    std::string batched;
    for (const KernelConfig& config : configs) {
      const Compiled& given = provider.function(config);
      const Compiled alone = source.compile(pool, config, target()).get();
      EXPECT_EQ(given.ok(), alone.ok()) << given.error;
      EXPECT_EQ(given.kernel.code_hash, alone.kernel.code_hash);
      EXPECT_EQ(given.kernel.parameter_types, alone.kernel.parameter_types);
      EXPECT_EQ(given.kernel.resources, alone.kernel.resources);
      EXPECT_EQ(given.jit_image.empty(), alone.jit_image.empty());
      if (!given.baseline_hash_in_batch.empty()) batched += std::to_string(config.params.front().value);
    }
    EXPECT_TRUE(provider.confirm(configs));
    return batched;
  }
};

TEST_F(Batches, ServeASourceThatNvrtcCannotReadAndAFailureOfOneInstanceStaysItsOwn) {
  EXPECT_EQ(batched_instances(R"(#include <stdlib.h>
    __constant__ float weights[4];
    template <int N> __global__ void k(const float* x, float* y) {
      __shared__ float tile[N == 3 ? 20000 : 64 * N];
      tile[threadIdx.x] = sinf(x[threadIdx.x]);
      __syncthreads();
      for (int i = 0; i < N; ++i) y[i] += weights[i] * tile[threadIdx.x ^ i];
    })"),
            "24");
}

TEST_F(Batches, GiveWayIfAWinnerHasOtherCodeAlone) {
  // Alone, k<2> never reads `b`, so the compiler drops that array.
  source(R"(#include <stdlib.h>
    __shared__ float a[256], b[256];
    template <int N> __global__ void k(float* y) {
      a[threadIdx.x] = y[threadIdx.x];
      if (N > 1) b[threadIdx.x] = y[threadIdx.x + N];
      __syncthreads();
      y[threadIdx.x] = a[threadIdx.x ^ 1] + (N > 2 ? b[threadIdx.x ^ 1] : 0);
    })");
  const std::vector<KernelConfig> configs = instances();
  const SourceUnit source = unit();
  SourceProvider provider(source, spec.baseline, pool, target());
  for (const KernelConfig& config : configs) provider.prefetch(config);
  ASSERT_EQ(provider.function(configs[1]).kernel.resources.static_shared_bytes, 2048);
  EXPECT_FALSE(provider.confirm({&configs[1], 1}));
  EXPECT_EQ(provider.function(configs[1]).kernel.resources.static_shared_bytes, 1024);
  EXPECT_TRUE(provider.confirm({&configs[1], 1}));
}

TEST_F(Batches, ServeCodeThatTheDriverCompiles) {
  spec.options.flags = {"-arch=compute_75"};
  EXPECT_EQ(batched_instances("template <int N> __global__ void k(float* y) { y[threadIdx.x] *= N; }"),
            "234");
}

TEST_F(Batches, LeaveOutAnInstanceThatCallsAFunction) {
  EXPECT_EQ(batched_instances(R"(#include <stdlib.h>
    static __device__ __noinline__ float times(float a, int b) { return a * b; }
    template <int N> __global__ void k(float* y) { y[0] = N > 2 ? times(y[1], N) : N; })"),
            "2");
}

TEST_F(Batches, AreDroppedIfTheyChangeTheBaselineOrOneInstanceDoesNotCompile) {
  EXPECT_EQ(batched_instances(R"(#include <stdlib.h>
    template <int N> __constant__ float weights[4] = {N};
    template <int N> __global__ void k(float* y) { y[0] = weights<N>[threadIdx.x]; })"),
            "");
  EXPECT_EQ(batched_instances(R"(#include <stdlib.h>
    template <int N> __global__ void k(float* y) { static_assert(N != 3); y[0] = N; })"),
            "");
}

}  // namespace
}  // namespace autotune::test
