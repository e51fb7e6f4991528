#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "core/captured_data.hpp"
#include "gpu/buffer.hpp"

namespace autotune::device {

/// The texture and surface objects of a captured launch, and the CUDA arrays behind them. An array's elements
/// are opaque, so it has a buffer in which they are filled and compared, as a module's variable has.
class Textures {
 public:
  Textures() = default;
  /// Throws Refusal if the driver will not give an object its captured handle. The buffers must outlive it.
  Textures(std::vector<TextureObject> objects, const std::deque<DeviceBuffer>& buffers);

  /// These queue a copy between a buffer and its array, if it has one.
  void fill_array(std::size_t index, const DeviceBuffer& buffer, cudaStream_t stream) const;
  void fetch_array(std::size_t index, const DeviceBuffer& buffer, cudaStream_t stream) const;

 private:
  std::uint64_t create(const TextureObject& object, const DeviceBuffer& buffer);
  void copy_array(std::size_t index, const DeviceBuffer& buffer, bool fills, cudaStream_t stream) const;

  std::map<std::size_t, Owner<cudaArray_t, cudaFreeArray>> arrays_;  // The key is a buffer's index.
  std::vector<std::shared_ptr<void>> objects_;
};

}  // namespace autotune::device
