// Times a launch as a program meets it: one of many, back to back in a stream, with no graph and no profiler.
#pragma once

#include <functional>

#include "gpu.hpp"

namespace autotune::benchmarks {

using Launch = std::function<cudaError_t(cudaStream_t)>;

class StreamTimer {
 public:
  StreamTimer();

  /// Loads and warms the launch, and returns how many of it make one sample.
  int calibrate(const Launch& launch);

  /// The GPU's time for each of `count` launches. All are queued before the first starts, so the host's
  /// launch rate is not what is timed.
  double microseconds(const Launch& launch, int count);

 private:
  Owned<cudaStream_t> stream_{nullptr, cudaStreamDestroy};
  Owned<cudaEvent_t> start_{nullptr, cudaEventDestroy};
  Owned<cudaEvent_t> stop_{nullptr, cudaEventDestroy};
  Owned<void*> gate_{nullptr, cudaFreeHost};  // an int in pinned memory: not zero once the stream may go on
};

}  // namespace autotune::benchmarks
