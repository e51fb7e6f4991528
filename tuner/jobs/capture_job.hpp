#pragma once

#include "capture/advice.hpp"
#include "engine/tune.hpp"
#include "jobs/launch_replay.hpp"

namespace autotune {

/// Makes a Job from a capture. A capture has no launch rule, so the constructor replays it and learns how the
/// kernel divides its work.
///
///     CaptureJob captured(capture, executor);
///     const KernelResults results = tune(captured.job, executor, progress);
///     const Retuning advice = captured.advice(results.reports.front());
///
/// It throws Refusal if the capture cannot be replayed. The capture and the executor must outlive it.
class CaptureJob {
 public:
  CaptureJob(const Capture& capture, Executor& executor);
  CaptureJob(const CaptureJob&) = delete;
  CaptureJob& operator=(const CaptureJob&) = delete;

  [[nodiscard]] Retuning advice(const SizeReport& report) const {
    return advise(capture_, replay_.kernel().blocks, division_, report);
  }

  Job job;

 private:
  [[nodiscard]] Spec spec_with_rule(const CapturedLaunch& launch, const Gpu& gpu) const;

  const Capture& capture_;
  LaunchReplay replay_;
  WorkDivision division_;
};

}  // namespace autotune
