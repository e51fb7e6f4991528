// Checked CUDA calls, and owners of CUDA's handles.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <type_traits>

#include <autotune/error.hpp>

namespace autotune::device {

/// A kernel's fault has destroyed the CUDA context. Every later CUDA call in this process fails.
class KernelFault : public Error {
 public:
  using Error::Error;
};

/// Throws KernelFault, or Unavailable naming the call.
[[noreturn]] void fail(cudaError_t status, const char* call);

#define AUTOTUNE_CUDA(call)                                               \
  do {                                                                    \
    const cudaError_t status_ = (call);                                   \
    if (status_ != cudaSuccess) ::autotune::device::fail(status_, #call); \
  } while (false)

/// The same for a call of the driver, whose error numbers are the runtime's.
#define AUTOTUNE_CU(call) AUTOTUNE_CUDA(static_cast<cudaError_t>(call))

/// Whether NVIDIA documents that the error ends a context. A GpuBackend also asks the context itself.
bool ends_context(cudaError_t status);

template <auto Destroy>
struct Destroyer {
  template <class T>
  void operator()(T* handle) const noexcept {
    (void)Destroy(handle);  // NOLINT(bugprone-multi-level-implicit-pointer-conversion): an array of pointers
  }
};

template <class Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owner<cudaStream_t, cudaStreamDestroy>;
using Event = Owner<cudaEvent_t, cudaEventDestroy>;
using Graph = Owner<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;
using Library = Owner<cudaLibrary_t, cudaLibraryUnload>;
template <class T>
using DeviceArray = Owner<T*, cudaFree>;
template <class T>
using PinnedArray = Owner<T*, cudaFreeHost>;

Stream make_stream();
Event make_event();
double elapsed_us(const Event& start, const Event& stop);
int attribute(cudaDeviceAttr which);

template <class T>
DeviceArray<T> make_device_array(std::size_t count) {
  void* memory = nullptr;
  AUTOTUNE_CUDA(cudaMalloc(&memory, count * sizeof(T)));
  return DeviceArray<T>(static_cast<T*>(memory));
}

template <class T>
PinnedArray<T> make_pinned_array(std::size_t count) {
  void* memory = nullptr;
  AUTOTUNE_CUDA(cudaHostAlloc(&memory, count * sizeof(T), cudaHostAllocMapped));
  return PinnedArray<T>(static_cast<T*>(memory));
}

/// Queues a copy in any direction.
void copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream);

/// Looks up a driver function through the runtime, so that nothing has to link libcuda.
void* driver_function(const char* name);
#define AUTOTUNE_DRIVER(name) reinterpret_cast<decltype(&(name))>(::autotune::device::driver_function(#name))

}  // namespace autotune::device
