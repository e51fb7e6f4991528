#include "inject/interceptor.hpp"

#include <algorithm>
#include <bit>

#include "analysis/symbol_names.hpp"
#include "inject/held_launch.hpp"
#include "inject/reach.hpp"
#include "observe/choice.hpp"

namespace autotune::inject {
namespace {

constexpr std::size_t max_shapes = 64;

class PushedContext {
 public:
  explicit PushedContext(CUcontext context) { AUTOTUNE_CALL_DRIVER(cuCtxPushCurrent_v2, context); }
  PushedContext(const PushedContext&) = delete;
  PushedContext& operator=(const PushedContext&) = delete;
  ~PushedContext() { (void)pop_(nullptr); }

 private:
  decltype(&cuCtxPopCurrent_v2) pop_ = AUTOTUNE_IMPORT(driver(), cuCtxPopCurrent_v2);
};

// A wait with no limit would hang a program whose running kernel waits for the launch that we hold.
bool falls_idle(CUcontext context, Seconds patience) {
  const PushedContext pushed(context);
  const device::Event event = device::make_event();
  AUTOTUNE_CALL_DRIVER(cuCtxRecordEvent, context, event.get());
  return is_reached(event, patience);
}

}  // namespace

// The first launch of a shape, and then ever more rarely: its cost may have grown.
bool Interceptor::is_due(const LaunchCall& call) {
  std::unique_lock lock(mutex_);
  auto kernel = kernels_.find(call.symbol);
  if (kernel == kernels_.end()) {
    if (kernels_.size() >= LaunchStats::max_kernels) return false;
    kernel =
        kernels_.emplace(call.symbol, Kernel{matches(demangle(std::string(call.symbol)), request_.pattern)})
            .first;
    // Wanted or not: the watcher would load it unseen, with the other kernels of its module.
    lock.unlock();
    load_aside(call, Seconds(request_.timeout_seconds));
    lock.lock();
  }
  if (!kernel->second.is_wanted) return false;
  std::vector<Count>& counts = kernel->second.counts;
  auto count = std::ranges::find(counts, call.shape, &Count::shape);
  if (count == counts.end() && counts.size() == max_shapes) return false;
  if (count == counts.end()) count = counts.insert(count, {call.shape});
  return !count->is_settled && std::has_single_bit(++count->launches);
}

void Interceptor::before_launch(const LaunchCall& call) {
  if (captures_ > 0 || call.shape.grid.volume() == 0 || call.shape.block.volume() == 0 || !is_due(call))
    return;
  if (!consider(call)) return;
  const std::scoped_lock lock(mutex_);
  std::ranges::find(kernels_.find(call.symbol)->second.counts, call.shape, &Count::shape)->is_settled = true;
}

bool Interceptor::consider(const LaunchCall& call) {
  HeldLaunch held(request_, recorder_, call);
  // The only way to learn what a first launch costs is a dry run.
  const auto deserves_a_look = [&] {
    const std::optional<double> expected = held.expected_us();
    return expected ? held.is_worth(*expected) : dry_runs_.has_some() || !request_.pattern.empty();
  };
  try {
    CUfunction function = function_of(call);
    if (function == nullptr) return true;
    require_replayable(call, function, inventory);
    if (held.expected_us() && !deserves_a_look()) return false;

    // After one wait in vain, the GPU must be idle already.
    const Seconds patience(has_waited_in_vain_ ? 0.001 : request_.timeout_seconds);
    const CudaCallGate::Pause pause(gate, patience);
    if (captures_ > 0) return false;
    const auto is_idle = [&](CUcontext context) { return falls_idle(context, patience); };
    has_waited_in_vain_ = !pause.is_alone() || !std::ranges::all_of(inventory.contexts(), is_idle);
    if (has_waited_in_vain_) {
      held.conclude(
          Retuning::Verdict::skipped,
          "other work kept the GPU busy, and may communicate with it; if that is only slow, raise --timeout");
      return false;
    }
    Recorder::flush();
    recorder_.suspend();
    return deserves_a_look() && held.tune(function, inventory, dry_runs_);
  } catch (const Error& error) {
    held.conclude(Retuning::Verdict::skipped, error.what());
    return true;
  }
}

}  // namespace autotune::inject
