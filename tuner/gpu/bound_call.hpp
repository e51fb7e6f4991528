#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/backend.hpp"
#include "gpu/buffer.hpp"
#include "gpu/function.hpp"
#include "gpu/textures.hpp"

namespace autotune::device {

using Buffers = std::deque<DeviceBuffer>;

/// A KernelCall bound to its loaded function and its buffers' addresses. It is valid until a buffer grows.
class BoundCall {
 public:
  BoundCall(const KernelCall& call, Function& function, Buffers& buffers, const Textures& textures,
            cudaStream_t stream);

  [[nodiscard]] const KernelCall& call() const { return *call_; }

  [[nodiscard]] bool uses_shared_memory() const {
    return call_->shared_bytes > 0 || function_->has_static_shared_memory();
  }

  [[nodiscard]] cudaError_t launch() const;

  /// Queues a restore of the kernel's initial data. Outputs that start as poison are never read, so timing
  /// passes `with_poison` false to skip them.
  void reset(bool with_poison) const;

  /// Queues copies of the kernel's symbols, arrays and structs' fields into their buffers, to be checked
  /// there.
  void fetch_outputs() const;

 private:
  [[nodiscard]] cudaError_t launch_in_clusters(void** parameters) const;

  const KernelCall* call_;
  Function* function_;
  const Buffers* buffers_;
  const Textures* textures_;
  cudaStream_t stream_;
  std::vector<std::string> parameters_;
};

}  // namespace autotune::device
