#pragma once

#include <vector>

#include "capture/replay_spec.hpp"
#include "capture/work_division.hpp"
#include "jobs/captured_kernel.hpp"

namespace autotune {

/// Replays a capture in the worker. The constructor replays the first launch, and finds out which
/// buffers can be given other data without breaking it.
///
///     LaunchReplay replay(capture, kernel, executor);
///     const Spec spec = replay.spec_of(capture.launches.front());
///     if (replay.passes(other_shape)) ...
///
/// It throws Refusal if the replay fails, or does not write what the program's own launch wrote. The capture
/// and the executor must outlive it.
class LaunchReplay final : public ShapeTester {
 public:
  LaunchReplay(const Capture& capture, CapturedKernel& kernel, Executor& executor,
               std::vector<DeclaredBuffer> declared = {});

  [[nodiscard]] Spec spec_of(const CapturedLaunch& launch) const {
    return replay_spec(capture_, launch, kernel_.own(), options_);
  }

  /// Whether a launch writes the very bits that the program's own does. If that does not repeat bit for bit,
  /// as with float atomics, it need only be as close.
  bool gives_same_bits(const Launch& launch);

  /// The rough time of the program's own launch, in the first replay.
  [[nodiscard]] double own_time_us() const { return own_time_us_; }

  bool passes(const Shape& shape) override;
  double time_us(const Shape& shape) override;

 private:
  [[nodiscard]] Workload workload_with(TestData::Kind data);
  Outcome run(const Workload& workload, const Shape& shape, const std::optional<TimingMethod>& method,
              std::optional<int> function = std::nullopt);

  const Capture& capture_;
  CapturedKernel& kernel_;
  Executor& executor_;
  ReplayOptions options_;
  double own_time_us_ = 0;
  std::vector<Workload> workloads_;  // The one that was used last comes first, as it is still loaded.
  std::vector<std::pair<Shape, bool>> verdicts_;
};

}  // namespace autotune
