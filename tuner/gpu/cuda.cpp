#include "gpu/cuda.hpp"

#include "support/errors.hpp"

namespace autotune::device {

bool ends_context(cudaError_t status) {
  switch (status) {
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorTensorMemoryLeak:
    case cudaErrorContained:
    case cudaErrorMpsClientTerminated:
    case cudaErrorExternalDevice:
    case cudaErrorLaunchFailure: return true;
    default: return false;
  }
}

void fail(cudaError_t status, const char* call) {
  if (ends_context(status)) throw KernelFault(cudaGetErrorString(status));
  (void)cudaGetLastError();  // The calling program must not see this error as its own.
  throw Unavailable("{} failed: {} ({})", call, cudaGetErrorString(status), cudaGetErrorName(status));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  AUTOTUNE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  AUTOTUNE_CUDA(cudaEventCreate(&event));
  return Event(event);
}

double elapsed_us(const Event& start, const Event& stop) {
  float milliseconds = 0;
  AUTOTUNE_CUDA(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
  return 1000.0 * milliseconds;
}

int attribute(cudaDeviceAttr which) {
  int device = 0;
  int value = 0;
  AUTOTUNE_CUDA(cudaGetDevice(&device));
  AUTOTUNE_CUDA(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

void copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  if (bytes > 0) AUTOTUNE_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

void* driver_function(const char* name) {
  constexpr unsigned api_version = 12000;
  void* function = nullptr;
  AUTOTUNE_CUDA(cudaGetDriverEntryPointByVersion(name, &function, api_version, cudaEnableDefault, nullptr));
  if (function == nullptr) throw Unavailable("the NVIDIA driver has no {}; update it", name);
  return function;
}

}  // namespace autotune::device
