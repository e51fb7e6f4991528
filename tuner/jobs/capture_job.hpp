#pragma once

#include "capture/advice.hpp"
#include "capture/run/winners.hpp"
#include "engine/tune.hpp"
#include "jobs/launch_replay.hpp"

namespace autotune {

/// Makes a Job from a capture. A capture has no launch rule, so the constructor replays it and learns how the
/// kernel divides its work.
///
///     CaptureJob captured(capture, executor, &compilers);
///     const KernelResults results = tune(captured.job, executor, progress);
///     const Retuning advice = captured.advice(results.reports.front());
///
/// It throws Refusal if the capture cannot be replayed. The capture and the executor must outlive it.
class CaptureJob {
 public:
  /// With no `compilers`, launch bounds are not searched. The constructor's replays count against a time
  /// budget.
  CaptureJob(const Capture& capture, Executor& executor, Compilers* compilers, const Budget& budget = {});
  CaptureJob(const CaptureJob&) = delete;
  CaptureJob& operator=(const CaptureJob&) = delete;

  [[nodiscard]] Retuning advice(const SizeReport& report) const;

  /// Stores the winner that `run --apply` may use at this launch, in place of any earlier one. Returns it, if
  /// there is one. Throws BadInput if the folder cannot be written.
  std::optional<AppliedWinner> keep_winner(const SizeReport& report,
                                           const std::filesystem::path& profile_folder);

  Job job;

 private:
  [[nodiscard]] Spec spec_with_rule(const CapturedLaunch& launch, const Gpu& gpu) const;

  const Capture& capture_;
  GpuModel gpu_;
  double start_;  // It is by the executor's clock.
  CapturedKernel kernel_;
  LaunchReplay replay_;
  WorkDivision division_;
};

}  // namespace autotune
