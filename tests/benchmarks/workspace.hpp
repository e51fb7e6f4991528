#pragma once

#include <cstddef>

#include "gpu.hpp"

namespace autotune::benchmarks {

/// Device memory that all the kernels share, so that none is timed at luckier addresses than another.
class Workspace {
 public:
  /// The floats in each array: as many as the largest built-in size needs.
  static constexpr std::size_t capacity = std::size_t{1} << 27U;

  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  /// Random floats in [-1, 1).
  [[nodiscard]] const float* a() const { return array(0); }
  [[nodiscard]] const float* b() const { return array(1); }
  [[nodiscard]] const void* random_bits() const { return array(2); }
  [[nodiscard]] float* out() const { return array(3); }
  /// Over a().
  [[nodiscard]] cudaTextureObject_t texture() const { return texture_; }

 private:
  [[nodiscard]] float* array(std::size_t index) const {
    return static_cast<float*>(memory_.get()) + index * capacity;
  }

  Owned<void*> memory_{nullptr, cudaFree};
  cudaTextureObject_t texture_ = 0;
};

}  // namespace autotune::benchmarks
