#pragma once

#include <vector>

#include "gpu/cuda.hpp"

namespace autotune::test {

class DeviceFloats {
 public:
  explicit DeviceFloats(const std::vector<float>& values)
      : count_(values.size()), memory_(device::make_device_array<float>(count_)) {
    AUTOTUNE_CUDA(cudaMemcpy(get(), values.data(), count_ * sizeof(float), cudaMemcpyDefault));
    AUTOTUNE_CUDA(cudaDeviceSynchronize());
  }

  [[nodiscard]] float* get() const { return memory_.get(); }

  [[nodiscard]] std::vector<float> read() const {
    std::vector<float> values(count_);
    AUTOTUNE_CUDA(cudaDeviceSynchronize());
    AUTOTUNE_CUDA(cudaMemcpy(values.data(), get(), count_ * sizeof(float), cudaMemcpyDefault));
    return values;
  }

 private:
  std::size_t count_;
  device::DeviceArray<float> memory_;
};

}  // namespace autotune::test
