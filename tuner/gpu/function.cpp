#include <algorithm>
#include <utility>

#include "gpu/function.hpp"

namespace autotune::device {

Function::Function(const KernelImage& image) : cubin_(image.cubin) {
  cudaLibrary_t library = nullptr;
  AUTOTUNE_CUDA(cudaLibraryLoadData(&library, cubin_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  library_.reset(library);
  cudaKernel_t kernel = nullptr;
  AUTOTUNE_CUDA(cudaLibraryGetKernel(&kernel, library, image.entry.c_str()));
  handle_ = kernel;
  for (const auto& [name, mangled] : image.symbols) {
    std::size_t bytes = 0;
    AUTOTUNE_CUDA(cudaLibraryGetGlobal(&symbols_[name], &bytes, library, mangled.c_str()));
  }
  // This also defeats lazy loading, which would otherwise wait for the stream inside a timed launch.
  AUTOTUNE_CUDA(cudaFuncGetAttributes(&original_, handle_));
  carveout_ = original_.preferredShmemCarveout;
}

Resources Function::resources() const {
  const auto side = [](int blocks) { return static_cast<unsigned>(std::max(blocks, 1)); };
  return {.registers = original_.numRegs,
          .static_shared_bytes = static_cast<std::int64_t>(original_.sharedSizeBytes),
          .local_bytes = static_cast<std::int64_t>(original_.localSizeBytes),
          .max_threads = original_.maxThreadsPerBlock,
          .cluster = {side(original_.requiredClusterWidth), side(original_.requiredClusterHeight),
                      side(original_.requiredClusterDepth)}};
}

const void* Function::configured_for(const KernelCall& call) {
  if (!opted_in_ && call.shared_bytes > original_.maxDynamicSharedSizeBytes) {
    const int most =
        attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_cast<int>(original_.sharedSizeBytes);
    AUTOTUNE_CUDA(cudaFuncSetAttribute(handle_, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    opted_in_ = true;
  }
  constexpr unsigned largest_portable_cluster = 8;
  if (call.cluster.volume() > largest_portable_cluster && !std::exchange(allows_any_cluster_, true))
    AUTOTUNE_CUDA(cudaFuncSetAttribute(handle_, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  const int carveout = call.carveout >= 0 ? call.carveout : original_.preferredShmemCarveout;
  if (carveout != carveout_)
    AUTOTUNE_CUDA(cudaFuncSetAttribute(handle_, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
  carveout_ = carveout;
  return handle_;
}

void* Function::symbol(const std::string& name) const {
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? nullptr : found->second;
}

}  // namespace autotune::device
