#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "cli/inputs.hpp"
#include "cluster/part.hpp"
#include "engine/counter_reader.hpp"
#include "engine/tune.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/gpu_lock.hpp"
#include "jobs/capture_job.hpp"
#include "profile/trials_file.hpp"

namespace autotune::cli {

/// A GPU that this tuner holds the GpuLock of, with the objects that run kernels on it.
struct LockedGpu {
  /// Waits for the lock. Throws Unavailable if there is no GPU.
  explicit LockedGpu(std::unique_ptr<Backend> worker);

  [[nodiscard]] const Gpu& gpu() const { return lock.session().gpu; }

  GpuLock lock;
  Executor executor;
  CounterReader counters;
};

/// The state of one `autotune tune` command: what it saves, what it prints and its exit status. For each GPU,
/// call `start_worker`, wrap the result in a LockedGpu, `admit` it, and `tune` each kernel. Then call
/// `finish` once. Each GPU may call from a thread of its own.
class TuneCommand {
 public:
  TuneCommand(const Options& options, Inputs& inputs);

  /// Starts a worker for the GPU with this ordinal, or takes the one that the parent lends.
  [[nodiscard]] std::unique_ptr<Backend> start_worker(int device) const;

  /// Announces a GPU that has been opened. Throws BadInput if its results could not be saved.
  void admit(const GpuSession& session);

  /// Whether any GPU was admitted. It takes no lock, so call it only when no GPU is at work.
  [[nodiscard]] bool has_gpu() const { return first_session_.has_value(); }

  struct Result {
    std::optional<KernelResults> results;
    std::string failure;  // why there are no results; it is already printed
  };
  /// Tunes a kernel, or a part of its space. Only a whole kernel is saved, and never by a shard. A part is
  /// printed only by a shard.
  Result tune(SourceKernel& kernel, LockedGpu& card, const Part& part = {},
              std::span<const KernelResults> partial_results = {});

  /// Tunes a capture, and says what to change in its program. A refusal sets the exit status.
  void tune(const Capture& capture, LockedGpu& card);

  /// Prints the output that was held back, and returns the exit status. `shard` is the file that a shard
  /// wrote.
  int finish(const fs::path& shard = {});

 private:
  class KernelProgress;

  Job job_for(SourceKernel& kernel, const Gpu& gpu);
  KernelResults measure(SourceKernel& kernel, LockedGpu& card, const Part& part,
                        std::span<const KernelResults> partial_results);
  void apply_flags(Job& job) const;
  KernelResults run_job(Job& job, LockedGpu& card, const Part& part = {});
  void keep_trials(const StoredTrials& trials) const;
  void show(StoredTrials trials);
  Result fail(const std::string& why, int status);

  const Options& options_;
  const fs::path folder_;
  device::GpuBackend::Options backend_options_;

  std::mutex mutex_;  // guards what follows
  Inputs& inputs_;
  std::optional<GpuSession> first_session_;
  std::map<std::string, fs::path> saved_;  // by GPU model
  std::set<std::string> failures_;
  std::vector<std::string> advice_;    // what to change for the gains that a program would not get
  std::vector<StoredTrials> results_;  // for --json and --csv
  std::map<std::size_t, Retuning> capture_advice_;  // The key indexes `results_`.
  int status_ = 0;
};

/// Shows a line of progress, which starts with `title`.
void show_step(const std::string& title, const TuningStep& step);

/// Stores the winner of a capture for `run --apply`, and returns the advice. A failure to store only warns.
Retuning save_winner_and_advise(CaptureJob& captured, const SizeReport& report, const Options& options);

/// Implements `tune --capture`.
int tune_captures(const Options& options);

/// Implements `tune --device all`.
int tune_on_all_gpus(Inputs& inputs, TuneCommand& run, const std::vector<Gpu>& gpus);

/// Implements `tune --shard`.
int tune_shard(const Options& options, Inputs& inputs, TuneCommand& run, LockedGpu& card);

}  // namespace autotune::cli
