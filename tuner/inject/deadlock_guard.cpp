#include "inject/deadlock_guard.hpp"

#include "analysis/symbol_names.hpp"
#include "capture/call_site.hpp"
#include "capture/cuda_program.hpp"
#include "capture/recorded_launch.hpp"
#include "capture/run/choice.hpp"
#include "support/hash.hpp"

namespace autotune::inject {

void DeadlockGuard::learn(const KernelWinners& kernel) {
  for (const std::string& symbol : kernel.never_waiting) never_waiting_[symbol].insert(kernel.code_hash);
}

bool DeadlockGuard::inspect_for_waits(const LaunchCall& call) {
  if (const std::string_view library = library_of(call.symbol, current_stack()); !library.empty())
    return waits_for_other_gpus(library);
  const auto known = never_waiting_.find(hash(call.symbol));
  CUfunction function = known != never_waiting_.end() ? function_of(call) : nullptr;
  return function == nullptr || !known->second.contains(code_.hash_of(call, function));
}

bool DeadlockGuard::may_wait(const LaunchCall& call, std::uint32_t context) {
  const std::pair key(context, call.handle);
  if (const std::scoped_lock lock(mutex_); waits_by_handle_.contains(key)) return waits_by_handle_.at(key);
  const bool waits = inspect_for_waits(call);
  const std::scoped_lock lock(mutex_);
  return waits_by_handle_[key] = waits;
}

void DeadlockGuard::before_launch(Role role, const LaunchCall& call, std::uint32_t context) {
  if (role != Role::launch_graph && !may_wait(call, context)) return;
  const bool is_captured = stream_captures_ > 0 && is_recording_graph(call.stream);
  const int sm_count = recorder_.current_gpu().model.sm_count;
  std::unique_lock lock(mutex_);
  WaitingGrids& grids = grids_by_context_.try_emplace(context, sm_count).first->second;
  if (role == Role::launch_graph) {
    grids.add_graph_launch(call.stream);
  } else if (is_captured) {
    grids.add_to_graphs(call);
  } else {
    grids.add(call);
  }
  const bool must_hold = stream_captures_ == 0 && grids.can_starve_earlier_winner();
  lock.unlock();
  if (must_hold) hold_until_winners_end(grids);
}

void DeadlockGuard::hold_until_winners_end(WaitingGrids& grids) {
  // The wait is bounded, since what is queued may itself be waiting for the launch that is held.
  constexpr Seconds patience(2);
  const CudaProgram program;
  const std::scoped_lock hold_lock(hold_mutex_);
  if (stream_captures_ > 0) return;
  std::unique_lock lock(mutex_);
  if (!grids.can_starve_earlier_winner()) return;  // Another thread has waited for them meanwhile.
  lock.unlock();
  const bool have_ended = program.wait_until_idle(patience);
  lock.lock();
  grids.forget_starvable_winners();
  lock.unlock();
  if (have_ended) return;
  recorder_.warn(
      "a kernel that may wait for another stream was launched while winners may still have been queued; "
      "if the program hangs, run it without --apply");
}

bool DeadlockGuard::admit_winner(const LaunchCall& call, std::uint32_t context) {
  const int sm_count = recorder_.current_gpu().model.sm_count;
  std::unique_lock lock(mutex_);
  WaitingGrids& grids = grids_by_context_.try_emplace(context, sm_count).first->second;
  if (!grids.can_be_starved(call.stream)) {
    grids.add_winner(call.stream);
    return true;
  }
  if (!reported_.insert(call.handle).second) return false;
  const std::string waiter = grids.largest_waiter_beside(call.stream);
  lock.unlock();
  recorder_.warn(fmt::format(
      "{0} keeps its own launch, since {1} may wait for it in another stream, and leave a winner no room to "
      "start; put the winner in the source, or, if {1} was never tuned, tune it with --kernel",
      DemangledFunction(std::string(call.symbol)).name, DemangledFunction(waiter).name));
  return false;
}

void DeadlockGuard::forget_kernels() {
  const std::scoped_lock lock(mutex_);
  waits_by_handle_.clear();
}

}  // namespace autotune::inject
