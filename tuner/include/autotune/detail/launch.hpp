// Config::prepare and Config::launch.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>

#include <autotune/detail/table.hpp>

namespace autotune::detail {

/// The launch limits of a function as it was built into this program. Asking CUDA for them costs about as
/// much as a launch, so each thread caches them.
struct BuiltFunction {
  const void* kernel = nullptr;
  const DeviceTable* target = nullptr;
  unsigned max_threads = 0;
  std::size_t static_shared_bytes = 0;
  std::size_t max_shared_bytes = 0;  // dynamic, after the opt-in
};

inline cudaError_t describe(const void* kernel, const DeviceTable& target, BuiltFunction& built) {
  thread_local std::array<BuiltFunction, 61> known;
  BuiltFunction& entry = known[reinterpret_cast<std::uintptr_t>(kernel) % known.size()];
  if (entry.kernel != kernel || entry.target != &target) {
    cudaFuncAttributes attributes{};
    int device = 0;
    int most = 0;
    cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
    if (status == cudaSuccess) status = cudaGetDevice(&device);
    if (status == cudaSuccess)
      status = cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    if (status != cudaSuccess) return status;
    entry = {kernel, &target, static_cast<unsigned>(attributes.maxThreadsPerBlock),
             attributes.sharedSizeBytes, static_cast<std::size_t>(most) - attributes.sharedSizeBytes};
  }
  built = entry;
  return cudaSuccess;
}

inline cudaError_t prepare(const void* kernel, const DeviceTable& target, const Choice& choice,
                           std::size_t shared_bytes) {
  constexpr std::size_t without_opt_in = 49152;
  BuiltFunction built;
  cudaError_t status = shared_bytes > 0 ? describe(kernel, target, built) : cudaSuccess;
  if (status == cudaSuccess && shared_bytes + built.static_shared_bytes > without_opt_in) {
    // A limit below the maximum could undo another thread's, between that thread's prepare and its launch.
    status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int>(built.max_shared_bytes));
  }
  if (status == cudaSuccess && (choice.carveout >= 0 || target.table->has_carveouts)) {
    status = cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, choice.carveout);
  }
  return status;
}

inline cudaError_t launch(const void* kernel, const DeviceTable& target, const Choice& choice,
                          const Size& size, const GridShape& shape, void** arguments, cudaStream_t stream) {
  const auto shared_bytes = static_cast<std::size_t>(shape.shared_bytes);
  const bool cooperative = target.table->rule->cooperative;
  BuiltFunction built;
  cudaError_t status = describe(kernel, target, built);
  if (status == cudaSuccess) status = prepare(kernel, target, choice, shared_bytes);
  if (status != cudaSuccess) return status;

  // The fit is checked before launching, because a refused launch would invalidate a stream capture.
  bool fits = choice.block.volume() <= built.max_threads && shared_bytes <= built.max_shared_bytes;
  if (fits && cooperative) {
    int resident = 0;
    status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &resident, kernel, static_cast<int>(choice.block.volume()), shared_bytes);
    if (status != cudaSuccess) return status;
    fits = shape.grid.volume() <=
           static_cast<unsigned long long>(resident) * static_cast<unsigned>(target.sm_count);
  }
  const Choice& baseline = target.table->baseline;
  if (!fits && choice.substitutable && &choice != &baseline) {
    const GridShape fallback = shape_of(target, baseline, size);
    if (fallback.failure == nullptr)
      return launch(kernel, target, baseline, size, fallback, arguments, stream);
  }
  return cooperative
             ? cudaLaunchCooperativeKernel(kernel, shape.grid, choice.block, arguments, shared_bytes, stream)
             : cudaLaunchKernel(kernel, shape.grid, choice.block, arguments, shared_bytes, stream);
}

}  // namespace autotune::detail
