#include "core/occupancy.hpp"

#include <set>

#include "compile/server.hpp"
#include "core/architectures.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/tuning.hpp"

namespace autotune::test {
namespace {

using OccupancyOnGpu = Tuning;

// It would take more registers than any limit below gives it.
constexpr const char* hungry = R"(template <int STATIC> __global__ void k(float* y, int rounds) {
  __shared__ float s[STATIC + 1];
  float v[240];
  _Pragma("unroll") for (int j = 0; j < 240; ++j) v[j] = y[threadIdx.x + j];
  for (int round = 0; round < rounds; ++round) { _Pragma("unroll") for (int j = 0; j < 240; ++j) v[j] *= v[(j + 37) % 240]; }
  if (STATIC > 0) { s[threadIdx.x % (STATIC + 1)] = v[0]; __syncthreads(); v[1] = s[rounds]; }
  _Pragma("unroll") for (int j = 0; j < 240; ++j) y[threadIdx.x + j] = v[j];
})";

TEST_F(OccupancyOnGpu, TheDescriptionAgreesWithTheDriverForEveryBlockSize) {
  device::GpuBackend backend({});
  const Gpu present = backend.open().gpu;
  const Gpu described = describe_architecture(present.model.compute_capability).value();
  CompileRequest request{
      Toolkit::find(),
      {write("k.cu", hungry)},
      {},
      Architectures().target_for(present.model.compute_capability, Toolkit::find().major()).value()};

  std::set<int> registers_seen;
  for (const auto& [registers, floats] :
       {std::pair(24, 0), {40, 1000}, {64, 0}, {72, 5000}, {100, 0}, {168, 12000}, {255, 0}}) {
    request.kernel = "k<" + std::to_string(floats) + ">";
    request.unit.flags.device = {"--maxrregcount=" + std::to_string(registers)};
    const Compiled compiled = compile(request);
    ASSERT_EQ(compiled.error, "");
    const Resources& resources = compiled.kernel.resources;
    registers_seen.insert(resources.registers);
    const int kernel = backend.load({compiled.cubin, compiled.kernel.entry});

    const std::int64_t most = present.max_shared_bytes_per_block() - resources.static_shared_bytes;
    std::vector<KernelCall> calls;
    for (const int carveout : {-1, 25}) {
      for (const std::int64_t shared_bytes :
           {std::int64_t{0}, std::int64_t{1}, std::int64_t{7000}, most / 3, most / 2, most}) {
        for (unsigned threads = 1; threads <= max_threads_per_block; ++threads)
          calls.push_back({kernel, {}, {threads}, shared_bytes, carveout});
      }
    }
    const std::vector<int> by_driver = backend.blocks_per_sm(calls);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const KernelCall& call = calls[i];
      ASSERT_EQ(
          occupancy_of(described, resources, call.block, call.shared_bytes, call.carveout).blocks_per_sm,
          by_driver[i])
          << resources.registers << " registers, " << resources.static_shared_bytes << " + "
          << call.shared_bytes << " bytes, block " << call.block.x << ", carveout " << call.carveout;
    }
  }
  EXPECT_GE(registers_seen.size(), 6);
}

}  // namespace
}  // namespace autotune::test
