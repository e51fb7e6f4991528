#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "core/backend.hpp"
#include "gpu/bound_call.hpp"
#include "gpu/counters.hpp"
#include "gpu/timer.hpp"
#include "gpu/verifier.hpp"

namespace autotune::device {

/// The Backend that runs, verifies and times kernels on a GPU, in this process. Call `open`, `load` the
/// kernels and `prepare` a workload; then `screen` and `sample` check launches against its baseline and time
/// them.
///
/// A kernel that faults destroys the context, which throws KernelFault, and one that hangs blocks the caller.
/// To survive both, run the backend in a child process with `supervise` (worker/supervisor.hpp).
class GpuBackend final : public Backend {
 public:
  struct Options {
    int device = 0;
    Timer timer = Timer::graph;
    std::vector<std::string> library_dirs;  // to find CUPTI in
  };

  /// It is called before a user's kernel runs, with the seconds that the work should take, or 0 if unknown.
  using Watchdog = std::function<void(double expected_seconds)>;

  explicit GpuBackend(Options options, Watchdog watchdog = [](double) {});

  Gpu identify() override;
  GpuSession open() override;
  bool has_lost_context() override;
  bool can_leave_context() override;
  int load(const KernelImage& image) override;
  Resources resources(int kernel) override { return functions_.at(kernel).resources(); }
  std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) override;
  int suggested_block(const KernelCall& call) override;
  Outcome prepare(const Workload& workload) override;
  Outcome check_drift() override;
  double copy_bandwidth() override;
  bool is_contended() override;
  void screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
              const Sink& sink) override;
  std::vector<Outcome> sample(const std::vector<KernelCall>& calls, const TimingMethod& method,
                              int rounds) override;
  Counters count(const KernelCall& call, const TimingMethod& method) override;

 private:
  struct Checked {
    Outcome outcome;
    double rough_us = 0;
  };

  void fill_buffers(const Workload& workload);
  /// Runs a captured baseline again, to learn how far its outputs vary, and compares it with the program's.
  Checked confirm_replay(const BoundCall& baseline, bool is_probe);
  BoundCall bind(const KernelCall& call);
  /// Launches once from the initial data. `judge` returns what is wrong with the output, if anything. `turn`
  /// selects the `stale_shared_word` that shared memory is filled with beforehand.
  Checked run(const BoundCall& call, std::uint64_t turn, const std::function<std::string()>& judge);
  Checked verify(const BoundCall& call);
  void enqueue(const std::vector<Burst>& bursts, std::size_t index, Cache cache);
  void evict_l2();

  Options options_;
  Watchdog watchdog_;
  std::optional<Gpu> gpu_;
  Stream stream_;
  Event start_;
  Event stop_;
  std::unique_ptr<BurstTimer> timer_;
  std::unique_ptr<RangeProfiler> profiler_;
  DeviceArray<std::byte> eviction_;
  std::deque<Function> functions_;

  FixedMemory fixed_memory_;
  Buffers buffers_;
  std::optional<Textures> textures_;
  std::optional<Verifier> verifier_;
  KernelCall baseline_;
  double baseline_us_ = 0;
  double fastest_us_ = 0;
  std::uint64_t checked_launches_ = 0;
};

}  // namespace autotune::device
