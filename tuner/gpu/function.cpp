#include "gpu/function.hpp"

namespace autotune::device {

Function::Function(const KernelImage& image) : cubin_(image.cubin), handle_(image.function) {
  if (handle_ == nullptr) {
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
  }
  // This also defeats lazy loading, which would otherwise wait for the stream inside a timed launch.
  AUTOTUNE_CUDA(cudaFuncGetAttributes(&original_, handle_));
  carveout_ = original_.preferredShmemCarveout;
}

Function::~Function() {
  if (library_) return;
  if (opted_in_)
    (void)cudaFuncSetAttribute(handle_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               original_.maxDynamicSharedSizeBytes);
  if (carveout_ != original_.preferredShmemCarveout) {
    (void)cudaFuncSetAttribute(handle_, cudaFuncAttributePreferredSharedMemoryCarveout,
                               original_.preferredShmemCarveout);
  }
}

const void* Function::configured_for(const KernelCall& call) {
  if (!opted_in_ && call.shared_bytes > original_.maxDynamicSharedSizeBytes) {
    const int most =
        attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_cast<int>(original_.sharedSizeBytes);
    AUTOTUNE_CUDA(cudaFuncSetAttribute(handle_, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    opted_in_ = true;
  }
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
