#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "core/backend.hpp"

namespace autotune {

/// An Executor's call would have ended after its deadline. It is no Error, so that it passes the handlers of
/// a config's own failures.
struct OutOfTime : std::exception {};

/// Returns seconds since any fixed moment.
double steady_seconds();

/// Runs and verifies launches on one GPU. A launch is checked against the output of its workload's baseline,
/// and a Backend holds only one workload. So each call names its workload, and the executor loads that when
/// it changes.
///
///     Executor executor(backend, backend.open());
///     const std::vector<Outcome> outcomes = executor.sample(workload, calls, method, rounds);
///
/// Loading takes about as long as two launches and a fill of the buffers, so keep the calls of one workload
/// together. Every call but `reference` throws Refusal if the workload's baseline fails.
class Executor {
 public:
  /// While this exists, a call throws OutOfTime in place of launching, if it would end after the time `at`.
  class Deadline {
   public:
    Deadline(Executor& executor, double at) : executor_(executor) { executor.deadline_ = at; }
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;
    ~Deadline() { executor_.deadline_ = INFINITY; }

   private:
    Executor& executor_;
  };

  Executor(Backend& backend, GpuSession session, std::function<double()> clock = steady_seconds)
      : backend_(backend), session_(std::move(session)), clock_(std::move(clock)) {}

  [[nodiscard]] double now() const { return clock_(); }

  [[nodiscard]] const GpuSession& session() const { return session_; }

  /// An image that was loaded before keeps its id.
  int load(const KernelImage& image);

  /// These forward to the Backend, which documents them.
  Resources resources(int kernel) { return backend_.resources(kernel); }
  std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) {
    return backend_.blocks_per_sm(calls);
  }
  int suggested_block(const KernelCall& call) { return backend_.suggested_block(call); }

  /// Returns the outcome of the workload's baseline, whose output is the reference.
  Outcome reference(const Workload& workload);

  Outcome check_drift(const Workload& workload) { return holding(workload).check_drift(); }
  double copy_bandwidth(const Workload& workload) { return holding(workload).copy_bandwidth(); }
  void screen(const Workload& workload, const std::vector<KernelCall>& calls,
              const std::optional<TimingMethod>& method, const Backend::Sink& sink) {
    holding(workload, calls.size()).screen(calls, method, sink);
  }
  std::vector<Outcome> sample(const Workload& workload, const std::vector<KernelCall>& calls,
                              const TimingMethod& method, int rounds) {
    return holding(workload, calls.size() * static_cast<std::size_t>(1 + rounds))
        .sample(calls, method, rounds);
  }
  Counters count(const Workload& workload, const KernelCall& call, const TimingMethod& method) {
    return holding(workload).count(call, method);
  }

 private:
  Backend& holding(const Workload& workload, std::size_t launches = 0);
  void require_time_for(std::size_t launches) const;

  Backend& backend_;
  GpuSession session_;
  std::function<double()> clock_;
  double deadline_ = INFINITY;
  std::map<std::string, int> kernels_;  // The key is a hash of the image.
  std::optional<Workload> loaded_;
  Outcome reference_;  // of `loaded_`
};

}  // namespace autotune
