#include "gpu/inspect.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "gpu/cuda.hpp"
#include "support/errors.hpp"

namespace autotune::device {

int idle_current_device() {
  int device = 0;
  AUTOTUNE_CUDA(cudaGetDevice(&device));
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(cudaStreamLegacy, &status) == cudaErrorStreamCaptureImplicit) {
    (void)cudaGetLastError();
    throw Refusal("a stream is being captured into a graph; tune before the capture begins");
  }
  // cudaDeviceSynchronize would ruin the capture of a non-blocking stream, which no call can detect. Freeing
  // memory waits for the device too, and leaves such a capture alone.
  void* memory = nullptr;
  AUTOTUNE_CUDA(cudaMalloc(&memory, 1));
  AUTOTUNE_CUDA(cudaFree(memory));
  return device;
}

RelaxedCaptureMode::RelaxedCaptureMode() { AUTOTUNE_CUDA(cudaThreadExchangeStreamCaptureMode(&other_)); }

RelaxedCaptureMode::~RelaxedCaptureMode() { (void)cudaThreadExchangeStreamCaptureMode(&other_); }

Resources resources_of(const void* kernel, const Gpu& gpu, const std::vector<int>& architectures) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
    (void)cudaGetLastError();
    std::vector<std::string> names;
    names.reserve(architectures.size());
    for (const int architecture : architectures) names.push_back(fmt::format("sm_{}", architecture / 10));
    if (names.empty()) names.emplace_back("another architecture");
    throw Unavailable(
        "the kernel was built for {} and {} is {}; configure with -DCMAKE_CUDA_ARCHITECTURES={}",
        fmt::join(names, ", "), gpu.model.name, gpu.architecture(), gpu.model.compute_capability);
  }
  if (status != cudaSuccess) fail(status, "cudaFuncGetAttributes");

  Resources resources;
  resources.registers = attributes.numRegs;
  resources.static_shared_bytes = static_cast<std::int64_t>(attributes.sharedSizeBytes);
  resources.local_bytes = static_cast<std::int64_t>(attributes.localSizeBytes);
  resources.max_threads = attributes.maxThreadsPerBlock;
  const auto side = [](int blocks) { return static_cast<unsigned>(std::max(blocks, 1)); };
  resources.cluster = {side(attributes.requiredClusterWidth), side(attributes.requiredClusterHeight),
                       side(attributes.requiredClusterDepth)};
  return resources;
}

cudaFunction_t function_of(const void* kernel) {
  cudaFunction_t function = nullptr;
  AUTOTUNE_CUDA(cudaGetFuncBySymbol(&function, kernel));
  return function;
}

bool is_reachable(const void* pointer) {
  cudaPointerAttributes attributes{};
  AUTOTUNE_CUDA(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type != cudaMemoryTypeUnregistered;
}

}  // namespace autotune::device
