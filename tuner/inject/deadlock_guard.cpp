#include "inject/deadlock_guard.hpp"

#include "analysis/symbol_names.hpp"
#include "capture/call_site.hpp"
#include "capture/cuda_program.hpp"
#include "capture/run/choice.hpp"
#include "support/hash.hpp"

namespace autotune::inject {

void DeadlockGuard::learn(const KernelWinners& kernel) {
  for (const std::string& symbol : kernel.never_waiting) never_waiting_[symbol].insert(kernel.code_hash);
}

bool DeadlockGuard::may_wait(const LaunchCall& call) {
  if (const std::string_view library = library_of(call.symbol, current_stack()); !library.empty())
    return waits_for_other_gpus(library);
  const auto known = never_waiting_.find(hash(call.symbol));
  CUfunction function = known != never_waiting_.end() ? function_of(call) : nullptr;
  return function == nullptr || !known->second.contains(code_.hash_of(call, function));
}

void DeadlockGuard::before_launch(const LaunchCall& call, std::uint32_t context) {
  const Gpu& gpu = recorder_.current_gpu();
  std::unique_lock lock(mutex_);
  Context& state = contexts_.try_emplace(context, WaitingGrids(gpu)).first->second;
  const bool is_graph = call.handle == nullptr;
  const bool is_resident = !is_graph && state.grids.may_be_resident(call.shape);
  if (is_resident && !state.may_wait.contains(call.handle)) {
    lock.unlock();
    const bool answer = may_wait(call);
    lock.lock();
    state.may_wait[call.handle] = answer;
  }
  const bool waits = is_resident && state.may_wait.at(call.handle);
  state.grids.add(call, waits);
  const bool may_starve_winners =
      (waits || is_graph) && state.has_winners_queued && state.grids.can_block_a_stream();
  lock.unlock();
  if (may_starve_winners) wait_for_winners(state);
}

// The wait is bounded, since what is queued may itself be waiting for the launch that is held.
void DeadlockGuard::wait_for_winners(Context& context) {
  const CudaProgram program;
  const std::scoped_lock wait_lock(wait_mutex_);
  if (stream_captures_ > 0) return;
  if (const std::scoped_lock lock(mutex_); !context.has_winners_queued) return;
  (void)program.wait_until_idle(patience_);
  const std::scoped_lock lock(mutex_);
  context.has_winners_queued = false;
}

bool DeadlockGuard::allows_winner(std::uint32_t context) {
  std::unique_lock lock(mutex_);
  Context& state = contexts_.at(context);
  if (!state.grids.can_block_a_stream()) return state.has_winners_queued = true;
  if (std::exchange(state.has_warned, true)) return false;
  const std::string name = DemangledFunction(state.grids.largest_waiter()).name;
  lock.unlock();
  recorder_.warn(fmt::format(
      "no more winners are applied: {} may wait for a kernel in another stream, whose winner might find no "
      "room to start. Put the winners in the source, or tune it with `--kernel` if it waits for nothing",
      name));
  return false;
}

void DeadlockGuard::forget_functions() {
  const std::scoped_lock lock(mutex_);
  for (auto& [number, context] : contexts_) context.may_wait.clear();
}

}  // namespace autotune::inject
