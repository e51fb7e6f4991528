// Questions about the calling program's own kernels and pointers.
#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <vector>

#include "core/gpu.hpp"

namespace autotune::device {

/// While this exists, the thread's allocations and copies do not invalidate a graph that is being captured.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode();
  ~RelaxedCaptureMode();
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;

 private:
  cudaStreamCaptureMode other_ = cudaStreamCaptureModeRelaxed;
};

/// Waits for the current device's work, and returns its ordinal. Call it in a RelaxedCaptureMode. Throws
/// Unavailable, or Refusal if a blocking stream is being captured into a graph.
int idle_current_device();

/// Throws Unavailable if the program has no code for `gpu`. `architectures` are those that it has, if known.
Resources resources_of(const void* kernel, const Gpu& gpu, const std::vector<int>& architectures);

/// The driver's handle of a kernel, in the current context.
cudaFunction_t function_of(const void* kernel);

/// Returns false for host memory that is not registered with CUDA.
bool is_reachable(const void* pointer);

}  // namespace autotune::device
