#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "capture/run/request.hpp"
#include "capture/run/winners.hpp"
#include "inject/deadlock_guard.hpp"
#include "inject/loaded_code.hpp"
#include "inject/recorder.hpp"

namespace autotune::inject {

/// Gives a running program its stored winners, by overwriting its launches as they enter the driver.
///
///     applier.prepare(context);                  // when the program makes a context
///     applier.before_launch(role, call, data);   // for each launch, and each launch of a graph
///
/// A launch with no winner goes through untouched, and so does every launch if overwriting does not work.
class Applier {
 public:
  /// `stream_captures` counts the streams that are being captured into graphs.
  Applier(const RunRequest& request, Recorder& recorder, const std::atomic<int>& stream_captures);

  /// Loads the winners' code into a context, so that no launch has to wait for that.
  void prepare(CUcontext context);

  void before_launch(Role role, const LaunchCall& call, const CUpti_CallbackData& data);

  /// Call this when a handle may have come to mean other code, or a function's attributes have changed.
  void forget_functions();

  LoadedCode code{{}};
  DeadlockGuard deadlock_guard;

 private:
  /// One kernel's winners in one context.
  struct Loaded {
    const KernelWinners* kernel = nullptr;
    std::string file_name;
    std::vector<CUfunction> functions;  // by winner; it is null for one that keeps the program's code
  };
  using ContextId = unsigned long long;

  bool can_overwrite(CUcontext context);
  const std::list<Loaded>& loaded_in_current_context();
  [[nodiscard]] Loaded load(const KernelWinners& kernel) const;
  const Loaded* find_winners(const LaunchCall& call);

  const RunRequest& request_;
  Recorder& recorder_;
  const std::atomic<int>& stream_captures_;
  std::vector<KernelWinners> stored_;

  std::atomic<bool> has_passed_check_ = false;

  std::mutex mutex_;  // It guards what follows, and no call of the driver is made under it.
  std::map<ContextId, std::optional<std::list<Loaded>>> loaded_;  // A context has no list while it loads.
  /// This caches `find_winners`, by CUPTI's number for the context and by the launch's handle.
  std::map<std::pair<std::uint32_t, CUfunction>, const Loaded*> by_handle_;
  std::uint64_t cache_generation_ = 0;
};

}  // namespace autotune::inject
