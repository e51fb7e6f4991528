#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "capture/run/allowance.hpp"
#include "capture/run/launch_stats.hpp"
#include "capture/run/tracing.hpp"
#include "inject/calls.hpp"

namespace autotune::inject {

/// Adds CUPTI's kernel records to the launch statistics, and keeps a copy of those in the run's folder. The
/// copy is written often, because a process can end at any moment without a word. It is never destroyed.
class Recorder {
 public:
  explicit Recorder(std::filesystem::path folder);

  /// Throws Unavailable. Only one may be started at a time.
  void start();
  /// Takes the last records. The process's exit calls it too.
  void finish();
  /// Finishes, and turns recording off for a process that goes on. No launch may begin meanwhile.
  void stop();
  /// Around a launch that goes to the GPU. `call` is null for a graph, whose kernels only their records tell
  /// of.
  void begin_launch(std::uint32_t id, const LaunchCall* call);
  void end_launch(std::uint32_t id, const LaunchCall* call, bool succeeded);

  /// Not before the driver has finished starting.
  const std::vector<Gpu>& gpus();
  /// Of the calling thread's context, else the first.
  const Gpu& current_gpu();

  /// Calls `step(stats)` under the lock.
  template <class Step>
  auto with_stats(Step step) {
    const std::scoped_lock lock(stats_mutex_);
    is_published_ = false;
    return step(stats_);
  }
  void warn(const std::string& text);
  /// Tells this process's files from those of the program's others.
  [[nodiscard]] const std::string& name() const { return name_; }

  void expect_new_kernel() { has_new_kernel_ = true; }

  /// Takes the records of the launches that have ended.
  static void flush();
  void publish();
  /// Both, if a kernel was launched for the first time, or if that takes a small share of the program's time.
  void publish_if_due();

 private:
  static void CUPTIAPI read_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                                   std::size_t size, std::size_t used);
  void publish_regularly();

  std::filesystem::path folder_;
  pid_t process_ = getpid();
  std::string name_;

  Tracing tracing_;
  std::once_flag gpus_known_;
  std::vector<Gpu> gpus_;

  std::mutex stats_mutex_;
  LaunchStats stats_;
  std::int64_t recorded_ = 0;  // but for those of graphs
  std::atomic<std::int64_t> expected_ = 0;
  std::int64_t published_missing_ = 0;
  bool is_published_ = false;

  std::mutex file_mutex_;
  std::mutex finish_mutex_;
  bool is_finished_ = false;
  std::atomic<bool> has_new_kernel_ = false;
  Allowance allowance_{0.003, 0.001};
};

/// Marks a thread as autotune's for a while: its CUDA calls are not the program's.
class OwnCalls {
 public:
  OwnCalls() { ++depth; }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls() { --depth; }

  [[nodiscard]] static bool under_way() { return depth > 0; }

 private:
  static inline thread_local int depth = 0;
};

}  // namespace autotune::inject
