#include "core/occupancy.hpp"

#include <cuda_occupancy.h>

#include <algorithm>
#include <array>
#include <utility>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

Occupancy blocked(const char* limiter, std::string obstacle) { return {0, 0, limiter, std::move(obstacle)}; }

cudaOccDeviceProp properties_of(const Gpu& gpu) {
  cudaOccDeviceProp properties;
  properties.computeMajor = gpu.model.compute_capability / 10;
  properties.computeMinor = gpu.model.compute_capability % 10;
  properties.maxThreadsPerBlock = max_threads_per_block;
  properties.maxThreadsPerMultiprocessor = gpu.max_threads_per_sm;
  properties.regsPerBlock = gpu.max_registers_per_block();
  properties.regsPerMultiprocessor = gpu.registers_per_sm;
  properties.warpSize = warp_size;
  properties.sharedMemPerBlock = shared_bytes_without_opt_in;
  properties.sharedMemPerMultiprocessor = static_cast<std::size_t>(gpu.shared_bytes_per_sm);
  properties.numSms = gpu.model.sm_count;
  properties.sharedMemPerBlockOptin = static_cast<std::size_t>(gpu.max_shared_bytes_per_block());
  properties.reservedSharedMemPerBlock = static_cast<std::size_t>(gpu.reserved_shared_bytes);
  return properties;
}

/// CUDA's calculator refuses an architecture that it does not know. This gives it Hopper's rules with the
/// card's own limits, and no more shared memory than Hopper has. The driver's count is what sizes a grid.
cudaOccDeviceProp as_hopper(cudaOccDeviceProp properties) {
  constexpr std::size_t most_shared_bytes = std::size_t{228} * 1024;
  properties.computeMajor = 9;
  properties.computeMinor = 0;
  properties.sharedMemPerMultiprocessor = std::min(properties.sharedMemPerMultiprocessor, most_shared_bytes);
  return properties;
}

/// If several limits give the same count, this names the one that a programmer cannot lift. CUDA's
/// `limitingFactors` is not used, because it keeps the next limit's bit when barriers are the limit.
const char* limiter_of(const cudaOccResult& result) {
  const std::array<std::pair<int, const char*>, 4> limits{{{result.blockLimitWarps, "warps"},
                                                           {result.blockLimitBlocks, "blocks"},
                                                           {result.blockLimitRegs, "registers"},
                                                           {result.blockLimitSharedMem, "shared_memory"}}};
  for (const auto& [blocks, name] : limits) {
    if (blocks == result.activeBlocksPerMultiprocessor) return name;
  }
  return "barriers";
}

}  // namespace

double warp_fraction(const Gpu& gpu, Dims block, int blocks_per_sm) {
  const auto warps = static_cast<int>((block.volume() + warp_size - 1) / warp_size);
  return static_cast<double>(blocks_per_sm * warps * warp_size) / gpu.max_threads_per_sm;
}

Occupancy occupancy_of(const Gpu& gpu, const Resources& kernel, Dims block, std::int64_t shared_bytes,
                       int carveout) {
  if (shared_bytes < 0) throw BadInput("a block cannot have {} bytes of shared memory", shared_bytes);
  if (carveout < -1 || carveout > 100) throw BadInput("a carveout is a percentage, not {}", carveout);
  const unsigned long long threads = block.volume();
  if (threads == 0) return blocked("threads", "a block has at least one thread");
  if (threads > max_threads_per_block || block.z > max_block_z) {
    return blocked("threads", fmt::format("a block has at most {} threads, and {} along z",
                                          max_threads_per_block, max_block_z));
  }
  if (std::cmp_greater(threads, kernel.max_threads)) {
    return blocked("launch_bounds",
                   fmt::format("__launch_bounds__ allows at most {} threads a block", kernel.max_threads));
  }
  if (shared_bytes > gpu.max_shared_bytes_per_block() - kernel.static_shared_bytes) {
    return blocked(
        "shared_memory",
        fmt::format("{} dynamic and {} static bytes of shared memory exceed the {} a block may have",
                    shared_bytes, kernel.static_shared_bytes, gpu.max_shared_bytes_per_block()));
  }

  const cudaOccDeviceProp properties = properties_of(gpu);
  cudaOccFuncAttributes attributes;
  attributes.maxThreadsPerBlock = kernel.max_threads;
  attributes.numRegs = kernel.registers;
  attributes.sharedSizeBytes = static_cast<std::size_t>(kernel.static_shared_bytes);
  attributes.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  attributes.maxDynamicSharedSizeBytes = static_cast<std::size_t>(shared_bytes);
  attributes.numBlockBarriers = kernel.barriers;
  cudaOccDeviceState state;
  state.carveoutConfig = carveout;
  cudaOccResult result{};
  const auto calculate = [&](const cudaOccDeviceProp& limits) {
    return cudaOccMaxActiveBlocksPerMultiprocessor(
               &result, &limits, &attributes, &state, static_cast<int>(threads),
               static_cast<std::size_t>(shared_bytes)) == CUDA_OCC_SUCCESS;
  };
  if (!calculate(properties) && !calculate(as_hopper(properties))) {
    throw Unavailable(
        "the CUDA Toolkit that autotune was built with does not know {}; rebuild it with one that does",
        gpu.architecture());
  }
  const int blocks = result.activeBlocksPerMultiprocessor;
  if (blocks > 0) return {blocks, warp_fraction(gpu, block, blocks), limiter_of(result), {}};
  if (result.blockLimitRegs > 0) return blocked(limiter_of(result), "an SM cannot hold one such block");
  return blocked("registers",
                 fmt::format("{} threads of {} registers each do not fit the {} registers of a block",
                             threads, kernel.registers, gpu.max_registers_per_block()));
}

}  // namespace autotune
