#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "inject/calls.hpp"
#include "inject/inventory.hpp"
#include "inject/recorder.hpp"
#include "observe/cuda_call_gate.hpp"
#include "observe/request.hpp"

namespace autotune::inject {

/// `--tune`: holds the program at some of its launches, and tunes those that are worth it. It never changes
/// one.
class Interceptor {
 public:
  Interceptor(const RunRequest& request, Recorder& recorder, const std::atomic<int>& captures)
      : request_(request), recorder_(recorder), captures_(captures) {}

  /// From a thread that is outside the turnstile. If a trial is fatal, this ends the process.
  void before_launch(const LaunchCall& call);

  Inventory inventory;
  CudaCallGate gate;

 private:
  struct Count {
    Shape shape;
    std::uint64_t launches = 0;
    bool is_settled = false;
  };
  struct Kernel {
    bool is_wanted = false;
    std::vector<Count> counts;
  };

  bool is_due(const LaunchCall& call);
  /// Whether no later launch of this shape needs a look.
  bool consider(const LaunchCall& call);

  const RunRequest& request_;
  Recorder& recorder_;
  const std::atomic<int>& captures_;

  std::mutex mutex_;
  std::map<std::string, Kernel, std::less<>> kernels_;
  std::atomic<bool> has_waited_in_vain_ = false;
  Allowance dry_runs_{5, 0.1};
};

}  // namespace autotune::inject
