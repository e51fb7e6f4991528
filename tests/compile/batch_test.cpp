// Instances of a template that share one run of nvcc's front end.
#include "compile/compiling.hpp"
#include "compile/source_provider.hpp"

namespace autotune::test {
namespace {

class Batches : public Compiling {
 protected:
  /// Compiles k<1> to k<4> as tuning would, and checks each against nvcc alone. Returns which came from a
  /// batch.
  std::string batched_instances(const std::string& text) {
    source(text);
    spec.kernel = "k<N>";
    spec.rule.params = {"N"};
    spec.baseline.params = {{"N", 1}};
    const SourceUnit source = unit();
    SourceProvider provider(source, spec.baseline, pool, target());
    std::vector<KernelConfig> configs;
    for (const std::int64_t n : {1, 2, 3, 4})
      provider.prefetch(configs.emplace_back(KernelConfig{.params = {{"N", n}}}));
    std::string batched;
    for (const KernelConfig& config : configs) {
      const Compiled& given = provider.function(config);
      const Compiled alone = source.compile(pool, config, target()).get();
      EXPECT_EQ(given.ok(), alone.ok()) << given.error;
      EXPECT_EQ(given.kernel.code_hash, alone.kernel.code_hash);
      EXPECT_EQ(given.kernel.parameter_types, alone.kernel.parameter_types);
      EXPECT_EQ(given.kernel.resources, alone.kernel.resources);
      EXPECT_EQ(given.jit_image.empty(), alone.jit_image.empty());
      if (!given.batch_check.empty()) batched += std::to_string(config.params.front().value);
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
            "234");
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
