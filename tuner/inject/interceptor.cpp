#include "inject/interceptor.hpp"

#include <algorithm>
#include <bit>

#include "compile/ptx.hpp"
#include "inject/gpu_replayer.hpp"
#include "inject/reach.hpp"
#include "observe/choice.hpp"
#include "observe/retune.hpp"

namespace autotune::inject {
namespace {

using Verdict = Retuning::Verdict;

constexpr std::size_t max_shapes = 64;
constexpr const char* own_launch_key = "its own launch";

/// Runs `step`, then `after` whether or not that threw. Unlike a destructor, `after` may throw too.
template <class Step, class After>
auto and_then(Step step, After after) {
  std::optional<decltype(step())> result;
  try {
    result = step();
  } catch (...) {
    after();
    throw;
  }
  after();
  return *result;
}

}  // namespace

// The first launch of a shape, and then ever more rarely: its cost may have grown.
bool Interceptor::is_due(const LaunchCall& call) {
  const std::scoped_lock lock(mutex_);
  auto kernel = kernels_.find(call.symbol);
  if (kernel == kernels_.end()) {
    if (kernels_.size() >= Ledger::max_kernels) return false;
    kernel =
        kernels_.emplace(call.symbol, Kernel{matches(demangle(std::string(call.symbol)), request_.pattern)})
            .first;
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
  const Gpu& gpu = recorder_.current_gpu();
  try {
    const Turnstile::Pause pause(
        turnstile, std::chrono::duration<double>(is_never_idle_ ? 0 : request_.timeout_seconds));
    if (captures_ > 0) return false;
    CUfunction function = load_function(call);
    if (function == nullptr) return true;
    require_replayable(call, function, inventory);
    wait_until_alone(pause);
    Recorder::flush();
    recorder_.suspend();
    return replay(call, function, gpu);
  } catch (const Error& error) {
    conclude(call, gpu, untried(call.shape, Verdict::skipped, error.what()));
    return true;
  }
}

// A wait with no limit would hang a program whose running kernel waits for the launch that we hold.
void Interceptor::wait_until_alone(const Turnstile::Pause& pause) {
  const std::chrono::duration<double> patience(request_.timeout_seconds);
  const auto is_idle = [&](CUcontext context) {
    AUTOTUNE_CALL_DRIVER(cuCtxPushCurrent_v2, context);
    return and_then(
        [&] {
          const device::Event event = device::make_event();
          AUTOTUNE_CALL_DRIVER(cuCtxRecordEvent, context, event.get());
          return is_reached(event, patience);
        },
        [&] { AUTOTUNE_CALL_DRIVER(cuCtxPopCurrent_v2, &context); });
  };
  if (!is_never_idle_ && pause.is_alone() && std::ranges::all_of(inventory.contexts(), is_idle)) return;
  is_never_idle_ = true;
  throw Refusal(
      "other work kept the GPU busy for {:g} s, and may communicate with it; if it is only slow, raise "
      "--timeout",
      patience.count());
}

bool Interceptor::is_worth(const LaunchCall& call, const Gpu& gpu, double time_us) {
  return recorder_.with_ledger([&](const Ledger& ledger) {
    return is_worth_tuning(request_, ledger.observation(), {gpu.model, call.symbol, call.shape}, time_us);
  });
}

bool Interceptor::replay(const LaunchCall& call, CUfunction function, const Gpu& gpu) {
  const std::optional<double> expected = recorder_.with_ledger([&](const Ledger& ledger) {
    return expected_us(request_, ledger.observation(), {gpu.model, call.symbol, call.shape});
  });
  // The only way to learn what a first launch costs is a dry run.
  if (expected ? !is_worth(call, gpu, *expected) : !dry_runs_.has_some() && request_.pattern.empty())
    return false;

  const auto start = Allowance::Clock::now();
  const Journal journal(
      request_.journals,
      fmt::format("run {} {} {}", call.symbol, inventory.code_of(call.symbol).back().hash, gpu.model.name),
      false);
  if (const auto earlier = journal.find(own_launch_key))
    throw Refusal("alone on the GPU, its own launch ended an earlier run ({}); it may communicate",
                  earlier->reason);
  const device::Stream stream = device::make_stream();
  GpuReplayer replayer(call, function, memory_for(call, function, inventory, stream.get()), stream.get(),
                       std::chrono::duration<double>(request_.timeout_seconds));
  const auto try_shapes = [&] {
    try {
      const double rough_us = replayer.adopt();
      if (!expected) dry_runs_.charge_since(start);
      if (!is_worth(call, gpu, expected.value_or(rough_us))) return false;
    } catch (const FatalLaunch& fatal) {
      // A fault is the program's own, and it meets the same error as without us.
      if (fatal.outcome.status == Status::fault) throw Refusal("its own launch faults ({})", fatal.what());
      journal.record(own_launch_key, fatal.outcome);
      end_program(
          call, gpu,
          untried(call.shape, Verdict::fatal,
                  fmt::format("alone on the GPU, its own launch ended the program ({})", fatal.what())));
    }
    if (!replayer.result_is_new()) {
      conclude(call, gpu,
               untried(call.shape, Verdict::unverifiable,
                       "its launch changes no byte, so there is nothing to compare"));
      return false;
    }
    // What stands if the process is killed now.
    const auto earlier = recorder_.with_ledger([&](Ledger& ledger) {
      return std::exchange(ledger.kernel(gpu.model, call.symbol).tuning,
                           untried(call.shape, Verdict::fatal, "the program ended during its trials"));
    });
    recorder_.publish();
    Retuning result = and_then(
        [&] {
          return retune(describe(call, function, gpu), replayer, journal, request_.budget, request_.seed);
        },
        [&] {
          recorder_.with_ledger(
              [&](Ledger& ledger) { ledger.kernel(gpu.model, call.symbol).tuning = earlier; });
        });
    if (result.verdict == Verdict::fatal) end_program(call, gpu, std::move(result));
    conclude(call, gpu, std::move(result));
    return true;
  };
  return and_then(try_shapes, [&] {
    try {
      replayer.restore();
    } catch (const device::KernelFault&) {
      return;  // the context is lost, and its memory with it
    } catch (const Error& error) {
      end_program(call, gpu,
                  untried(call.shape, Verdict::fatal,
                          fmt::format("its memory could not be put back ({})", error.what())));
    }
  });
}

void Interceptor::conclude(const LaunchCall& call, const Gpu& gpu, Retuning result) {
  recorder_.with_ledger([&](Ledger& ledger) {
    std::optional<Retuning>& known = ledger.kernel(gpu.model, call.symbol).tuning;
    const bool says_less =
        known && known->trials.size() > 1 && result.trials.size() == 1 && result.verdict != Verdict::fatal;
    if (!says_less) known = std::move(result);
  });
  recorder_.publish();
}

// With its context gone, a program that does not check errors would go on, and write wrong results.
void Interceptor::end_program(const LaunchCall& call, const Gpu& gpu, Retuning result) {
  conclude(call, gpu, std::move(result));
  // Another thread may hold the stream while it waits at the turnstile.
  if (ftrylockfile(stdout) == 0) (void)std::fflush(stdout);
  _exit(Refusal::exit_status);
}

}  // namespace autotune::inject
