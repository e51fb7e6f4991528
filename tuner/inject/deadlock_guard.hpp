#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "capture/run/waiting_grids.hpp"
#include "capture/run/winners.hpp"
#include "inject/loaded_code.hpp"
#include "inject/recorder.hpp"

namespace autotune::inject {

/// Keeps winners from a program in which one could starve beside a kernel that waits for it. WaitingGrids has
/// the rule, and this feeds it the program's launches.
///
///     guard.before_launch(call, context);           // for each launch, and each launch of a graph
///     if (guard.allows_winner(context)) ...         // only when there is a winner to apply
///
/// A kernel may wait unless it is a library's, or tuning has read in its PTX that it never does.
class DeadlockGuard {
 public:
  /// `stream_captures` counts the streams that are being captured into graphs.
  DeadlockGuard(Recorder& recorder, LoadedCode& code, const std::atomic<int>& stream_captures,
                Seconds patience)
      : recorder_(recorder), code_(code), stream_captures_(stream_captures), patience_(patience) {}

  /// Learns which kernels of a tuned kernel's code never wait. Call it before any launch.
  void learn(const KernelWinners& kernel);

  /// The call of a graph's launch has only a stream. If this launch could overtake winners that are queued
  /// already, and then starve them, it first waits for them, for a bounded time.
  void before_launch(const LaunchCall& call, std::uint32_t context);

  /// Warns the first time that it says no.
  bool allows_winner(std::uint32_t context);

  /// Returns once any wait for queued winners has ended, since that would spoil a capture into a graph.
  void before_stream_capture() { const std::scoped_lock lock(wait_mutex_); }

  /// Call this when the program loads code, since a handle may then come to mean another kernel.
  void forget_functions();

 private:
  struct Context {
    WaitingGrids grids;
    std::map<CUfunction, bool> may_wait{};  // It is a cache, by the launch's handle.
    bool has_winners_queued = false;
    bool has_warned = false;
  };

  bool may_wait(const LaunchCall& call);
  void wait_for_winners(Context& context);

  Recorder& recorder_;
  LoadedCode& code_;
  const std::atomic<int>& stream_captures_;
  Seconds patience_;
  /// The key is the hash of a kernel's symbol, and the value has the hash of each code in which it never
  /// waits.
  std::map<std::string, std::set<std::string>> never_waiting_;

  std::mutex mutex_;  // It guards `contexts_`, and no call of the driver is made under it.
  std::map<std::uint32_t, Context> contexts_;  // The key is CUPTI's number for the context.
  std::mutex wait_mutex_;
};

}  // namespace autotune::inject
