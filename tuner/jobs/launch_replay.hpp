#pragma once

#include <vector>

#include "capture/replay_spec.hpp"
#include "capture/work_division.hpp"
#include "core/executor.hpp"
#include "core/kernel_provider.hpp"

namespace autotune {

/// Reads the kernel of a capture, as this GPU would run it. Only the driver can add its resources. Throws
/// Refusal if the capture has no code for the GPU.
Compiled captured_function(const Capture& capture, const Gpu& gpu);

/// Replays a capture in the worker. The constructor replays the first launch, and finds out which
/// buffers can be given other data without breaking it.
///
///     LaunchReplay replay(capture, executor);
///     const Spec spec = replay.spec_of(capture.launches.front());
///     if (replay.passes(other_shape)) ...
///
/// It throws Refusal if the replay fails, or does not write what the program's own launch wrote. The capture
/// and the executor must outlive it.
class LaunchReplay final : public KernelProvider, public ShapeTester {
 public:
  LaunchReplay(const Capture& capture, Executor& executor, std::vector<DeclaredBuffer> declared = {});

  [[nodiscard]] Spec spec_of(const CapturedLaunch& launch) const {
    return replay_spec(capture_, launch, function_, options_);
  }
  [[nodiscard]] const KernelInfo& kernel() const { return function_.kernel; }

  const Compiled& function(const KernelConfig& /*config*/) override { return function_; }
  bool passes(const Shape& shape) override;
  double time_us(const Shape& shape) override;

 private:
  [[nodiscard]] Workload workload_with(TestData::Kind data);
  Outcome run(const Workload& workload, const Shape& shape, const std::optional<TimingMethod>& method);

  const Capture& capture_;
  Executor& executor_;
  Compiled function_;
  ReplayOptions options_;
  std::vector<Workload> workloads_;  // The one that was used last comes first, as it is still loaded.
  std::vector<std::pair<Shape, bool>> verdicts_;
};

}  // namespace autotune
