#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/bound_call.hpp"

namespace autotune::device {

/// One sample: a call, launched some times back to back.
struct Burst {
  const BoundCall* call = nullptr;
  int launches = 1;
};

class BurstTimer {
 public:
  virtual ~BurstTimer() = default;

  /// Gets ready to time these bursts, and forgets the earlier ones.
  virtual void begin(const std::vector<Burst>& bursts) = 0;
  /// Queues one sample of bursts[index].
  virtual void enqueue(std::size_t index) = 0;
  /// Waits, and returns the microseconds a launch of each queued sample, in order.
  virtual std::vector<double> collect() = 0;
};

/// CUDA events around a graph of the burst.
std::unique_ptr<BurstTimer> make_graph_timer(cudaStream_t stream);

/// CUPTI's activity records of each launch. Throws Unavailable if CUPTI is missing or another tool has it.
std::unique_ptr<BurstTimer> make_cupti_timer(cudaStream_t stream,
                                             const std::vector<std::string>& library_dirs);

}  // namespace autotune::device
