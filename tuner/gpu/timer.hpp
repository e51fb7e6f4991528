#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/bound_call.hpp"

namespace autotune::device {

/// One timing sample: a call that is launched several times back to back.
struct Burst {
  const BoundCall* call = nullptr;
  int launches = 1;
};

/// Measures the GPU time of launches. Call `begin` with the bursts, `enqueue` each sample, and `collect` the
/// times. The caller resets the data and the cache between samples, on the same stream, and that work must
/// not be timed. To add a timer, implement this, add a Timer (core/backend.hpp), and choose it in
/// GpuBackend::open.
class BurstTimer {
 public:
  virtual ~BurstTimer() = default;

  /// Prepares to time these bursts, and forgets the earlier ones. Their calls must stay alive meanwhile.
  virtual void begin(const std::vector<Burst>& bursts) = 0;
  /// Queues one sample of bursts[index].
  virtual void enqueue(std::size_t index) = 0;
  /// Waits for the queued samples, and returns the microseconds per launch of each, in order.
  virtual std::vector<double> collect() = 0;
};

/// This timer records CUDA events around a CUDA graph of the burst.
std::unique_ptr<BurstTimer> make_graph_timer(cudaStream_t stream);

/// This timer reads CUPTI's record of each launch. Throws Unavailable if CUPTI is missing or already in use.
std::unique_ptr<BurstTimer> make_cupti_timer(cudaStream_t stream,
                                             const std::vector<std::string>& library_dirs);

}  // namespace autotune::device
