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

/// Withholds a winner that could starve beside a kernel that waits for it. WaitingGrids has the rule, and
/// this feeds it the program's launches.
///
///     guard.before_launch(role, call, context);        // for each launch, and each launch of a graph
///     if (guard.admit_winner(call, context)) ...       // only for a launch that is then replaced
///
/// A kernel is taken to wait unless tuning has read in its PTX that it never does. Those of libraries are
/// taken not to, except for the libraries that communicate between GPUs.
class DeadlockGuard {
 public:
  /// `stream_captures` counts the streams that are being captured into graphs.
  DeadlockGuard(Recorder& recorder, LoadedCode& code, const std::atomic<int>& stream_captures)
      : recorder_(recorder), code_(code), stream_captures_(stream_captures) {}

  /// Learns which kernels of a tuned kernel's code never wait. Call it before any launch.
  void learn(const KernelWinners& kernel);

  /// If this launch could overtake winners that are queued already, and then starve them, it first waits for
  /// them, for a bounded time. `context` is CUPTI's number for the context.
  void before_launch(Role role, const LaunchCall& call, std::uint32_t context);

  /// Records the winner and returns true, or warns and returns false.
  bool admit_winner(const LaunchCall& call, std::uint32_t context);

  /// Returns once any wait for queued winners has ended, since that would spoil a capture into a graph.
  void before_stream_capture() { const std::scoped_lock lock(hold_mutex_); }

  /// Call this when the program loads code, since a handle may then come to mean another kernel.
  void forget_kernels();

 private:
  bool may_wait(const LaunchCall& call, std::uint32_t context);
  bool inspect_for_waits(const LaunchCall& call);
  void hold_until_winners_end(WaitingGrids& grids);

  Recorder& recorder_;
  LoadedCode& code_;
  const std::atomic<int>& stream_captures_;
  /// The key is the hash of a kernel's symbol, and the value has the hash of each code in which it never
  /// waits.
  std::map<std::string, std::set<std::string>> never_waiting_;
  std::mutex hold_mutex_;

  std::mutex mutex_;  // It guards what follows, and no call of the driver is made under it.
  std::map<std::uint32_t, WaitingGrids> grids_by_context_;
  std::map<std::pair<std::uint32_t, CUfunction>, bool> waits_by_handle_;  // This caches `inspect_for_waits`.
  std::set<CUfunction> reported_;  // A warning has said that these keep their launches.
};

}  // namespace autotune::inject
