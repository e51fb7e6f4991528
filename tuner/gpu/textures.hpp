#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "core/captured_data.hpp"
#include "gpu/buffer.hpp"

namespace autotune::device {

/// The texture and surface objects of a captured launch or over CUDA arrays, and those arrays. An array's
/// elements are opaque, so it has a buffer in which they are filled and compared, as a module's variable has.
class Textures {
 public:
  Textures() = default;
  /// Throws Refusal if the driver will not give an object its captured handle. The buffers must outlive it.
  Textures(std::vector<TextureObject> objects, const std::deque<DeviceBuffer>& buffers);

  /// The object over the array of a spec's buffer.
  [[nodiscard]] std::uint64_t handle(std::size_t index, bool is_surface) const {
    return handles_.at({index, is_surface});
  }

  /// These queue a copy between a buffer and its array, if it has one.
  void fill_array(std::size_t index, const DeviceBuffer& buffer, cudaStream_t stream) const;
  void fetch_array(std::size_t index, const DeviceBuffer& buffer, cudaStream_t stream) const;

 private:
  std::uint64_t create(const TextureObject& object, const DeviceBuffer& buffer);
  void copy_array(std::size_t index, const DeviceBuffer& buffer, bool fills, cudaStream_t stream) const;

  std::map<std::size_t, Owner<cudaArray_t, cudaFreeArray>> arrays_;  // The key is a buffer's index.
  std::vector<std::shared_ptr<void>> objects_;
  std::map<std::pair<std::size_t, bool>, std::uint64_t> handles_;
};

}  // namespace autotune::device
