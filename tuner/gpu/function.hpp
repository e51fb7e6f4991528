#pragma once

#include <map>
#include <string>

#include "core/backend.hpp"
#include "gpu/cuda.hpp"

namespace autotune::device {

/// A kernel that is loaded and ready to launch.
class Function {
 public:
  explicit Function(const KernelImage& image);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  [[nodiscard]] Resources resources() const;

  /// Opts in to the call's shared memory and sets its carveout.
  const void* configured_for(const KernelCall& call);

  [[nodiscard]] bool has_static_shared_memory() const { return original_.sharedSizeBytes > 0; }

  /// Returns the symbol's device address, or null if this kernel does not use it.
  [[nodiscard]] void* symbol(const std::string& name) const;

 private:
  std::string cubin_;  // the driver may read it for as long as the library is loaded
  Library library_;
  const void* handle_ = nullptr;
  std::map<std::string, void*> symbols_;
  cudaFuncAttributes original_{};
  bool opted_in_ = false;
  bool allows_any_cluster_ = false;
  int carveout_ = -1;
};

}  // namespace autotune::device
