#include <memory>
#include <stdexcept>

#include "blend.hpp"

__global__ void blend(size_t n, float weight, const float* x, float* y) {
  const size_t stride = size_t{gridDim.x} * blockDim.x;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += stride)
    y[i] += weight * (x[i] - y[i]);
}

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

auto to_device(const std::vector<float>& values) {
  float* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(float)));
  std::unique_ptr<float, cudaError_t (*)(void*)> owner(memory, cudaFree);
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return owner;
}

}  // namespace

bool has_gpu() {
  int gpus = 0;
  return cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0;
}

void blend_on_gpu(unsigned blocks, unsigned threads, float weight, const std::vector<float>& x,
                  std::vector<float>& y) {
  const auto device_x = to_device(x);
  const auto device_y = to_device(y);
  blend<<<blocks, threads>>>(y.size(), weight, device_x.get(), device_y.get());
  check(cudaGetLastError());
  check(cudaMemcpy(y.data(), device_y.get(), y.size() * sizeof(float), cudaMemcpyDeviceToHost));
}
