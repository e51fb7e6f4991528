#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "capture/cuda_program.hpp"
#include "capture/launch_sampler.hpp"
#include "capture/run/cuda_call_gate.hpp"
#include "capture/run/request.hpp"
#include "inject/loaded_code.hpp"
#include "inject/recorder.hpp"

namespace autotune::inject {

/// Captures some of a program's launches. It keeps the other threads out of CUDA, waits for the GPU, and
/// copies the memory before and after the program's own launch. It never launches anything, nor writes to the
/// GPU.
///
///     if (auto held = capturer.before_launch(call)) {
///       // The driver makes the launch.
///       capturer.after_launch(*held, true);
///     }
///
/// Neither call throws for a launch that cannot be captured. The reason goes into the kernel's statistics.
class Capturer {
 public:
  struct Kernel {
    Capture capture;
    LaunchSampler sampler;
    bool is_eligible = false;
    std::filesystem::path file;
    std::vector<std::string> variables;
  };

  /// A launch whose inputs are copied. The program's other threads stay paused while it exists.
  struct HeldLaunch {
    Kernel* kernel = nullptr;
    CudaProgram program;
    CapturedLaunch launch;
    std::optional<CudaCallGate::Pause> pause;
    std::optional<MemoryCopier> copier;
    double copying_seconds = 0;
    Allowance::Clock::time_point launched;
  };

  /// `stream_captures` counts the streams that are being recorded into graphs. Waiting would break those.
  Capturer(const RunRequest& request, Recorder& recorder, const std::atomic<int>& stream_captures);

  /// Call it from a thread that is outside the gate. It returns null for most launches.
  std::unique_ptr<HeldLaunch> before_launch(const LaunchCall& call);
  void after_launch(HeldLaunch& held, bool succeeded);

  LoadedCode code;
  CudaCallGate gate;

 private:
  Kernel* kernel_if_due(const LaunchCall& call, std::int64_t& number);
  [[nodiscard]] bool is_worth_capturing(const Capture& capture, std::int64_t number);
  bool hold(HeldLaunch& held, const LaunchCall& call);
  [[nodiscard]] Seconds patience_for_earlier_work();
  void note_wait_timed_out();
  /// After a failure that `is_final`, no more of the kernel's launches are captured.
  void note_failure(Kernel& kernel, const Shape& shape, const std::string& reason, bool is_final);
  void delete_unused_chunks();

  const RunRequest& request_;
  Recorder& recorder_;
  const std::atomic<int>& stream_captures_;
  std::filesystem::path folder_;
  ChunkStore store_;  // It is used only while the program's other threads are paused.
  Allowance first_launches_{10, 0.25};

  std::mutex mutex_;  // It guards what follows.
  std::map<std::pair<const Gpu*, std::string>, Kernel> kernels_;
  double queued_us_ = 0;  // It estimates the work that was launched since the GPU was last idle.
  Allowance::Clock::time_point waits_are_brief_until_;
};

}  // namespace autotune::inject
