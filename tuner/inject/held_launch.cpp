#include "inject/held_launch.hpp"

#include "inject/reach.hpp"
#include "observe/choice.hpp"
#include "observe/retune.hpp"
#include "support/files.hpp"

namespace autotune::inject {

using Verdict = Retuning::Verdict;

std::optional<double> HeldLaunch::expected_us() const {
  return recorder_.with_stats([&](const LaunchStats& stats) {
    return autotune::expected_us(request_, stats.observation(), {gpu_.model, call_.symbol, call_.shape});
  });
}

bool HeldLaunch::is_worth(double time_us) const {
  return recorder_.with_stats([&](const LaunchStats& stats) {
    return is_worth_tuning(request_, stats.observation(), {gpu_.model, call_.symbol, call_.shape}, time_us);
  });
}

// A longer --timeout gets another try.
std::string HeldLaunch::own_key() const {
  return fmt::format("its own launch, for {} s", request_.timeout_seconds);
}

// A probe has a sixteenth of the blocks.
Seconds HeldLaunch::timeout_for(double time_us) const {
  return Seconds(std::max(request_.timeout_seconds, 32 * time_us / 1e6));
}

bool HeldLaunch::tune(CUfunction function, const Inventory& inventory, Allowance& dry_runs) {
  const FileLock turn(fs::path(request_.journals) /
                      "run.lock");  // the ranks of a job share a kernel's journal
  start_ = Allowance::Clock::now();
  const std::string subject =
      fmt::format("run {} {} {}", call_.symbol, inventory.code_of(call_.symbol).back().hash, gpu_.model.name);
  recorder_.leave_journal_name(subject);
  const Journal journal(request_.journals, subject, false);
  if (const auto earlier = journal.find(own_key()))
    throw Refusal("alone on the GPU, its own launch ended an earlier run ({})", earlier->reason);

  const device::Stream stream = device::make_stream();
  GpuReplayer replayer(call_, function, memory_for(call_, function, inventory, stream.get()), stream.get());
  bool is_tuned = false;
  try {
    is_tuned = try_shapes(replayer, function, journal, dry_runs);
  } catch (...) {
    put_back(replayer);
    throw;
  }
  put_back(replayer);
  return is_tuned;
}

bool HeldLaunch::try_shapes(GpuReplayer& replayer, CUfunction function, const Journal& journal,
                            Allowance& dry_runs) {
  const std::optional<double> expected = expected_us();
  double rough_us = 0;
  try {
    replayer.set_timeout(timeout_for(expected.value_or(0)));
    rough_us = replayer.adopt();
  } catch (const FatalLaunch& fatal) {
    journal.record(own_key(), fatal.outcome);
    conclude(
        Verdict::fatal,
        fmt::format("alone on the GPU, its own launch ended the program ({}){}", fatal.what(),
                    fatal.outcome.status == Status::timeout ? "; if it is only slow, raise --timeout" : ""));
  }
  if (!expected) dry_runs.charge_since(start_);
  if (!is_worth(expected.value_or(rough_us))) return false;
  Intercepted launch = describe(call_, function, gpu_);
  launch.changed_words = replayer.changed_words();
  if (launch.changed_words == 0) {
    conclude(Verdict::unverifiable, "its launch changes no byte, so there is nothing to compare");
    return false;
  }

  // What stands if the process is killed from here on.
  const auto earlier = exchange(untried(call_.shape, Verdict::fatal, "the program ended during its trials"));
  recorder_.publish();
  Retuning result;
  try {
    replayer.set_timeout(timeout_for(rough_us));
    result = retune(launch, replayer, journal, request_.budget, request_.seed);
  } catch (...) {
    (void)exchange(earlier);
    throw;
  }
  (void)exchange(earlier);
  conclude(std::move(result));
  return true;
}

void HeldLaunch::put_back(GpuReplayer& replayer) const try {
  replayer.restore();
} catch (const Error& error) {
  conclude(Verdict::fatal, fmt::format("its memory could not be put back ({})", error.what()));
}

std::optional<Retuning> HeldLaunch::exchange(std::optional<Retuning> result) const {
  return recorder_.with_stats([&](LaunchStats& stats) {
    return std::exchange(stats.kernel(gpu_.model, call_.symbol).tuning, std::move(result));
  });
}

void HeldLaunch::conclude(Verdict verdict, std::string reason) const {
  conclude(untried(call_.shape, verdict, std::move(reason)));
}

void HeldLaunch::conclude(Retuning result) const {
  const bool is_fatal = result.verdict == Verdict::fatal;
  recorder_.with_stats([&](LaunchStats& stats) {
    std::optional<Retuning>& known = stats.kernel(gpu_.model, call_.symbol).tuning;
    const bool says_less = known && known->trials.size() > 1 && result.trials.size() == 1;
    if (is_fatal || !says_less) known = std::move(result);
  });
  recorder_.publish();
  if (!is_fatal) return;
  // With its context gone, a program that does not check errors would go on, and write wrong results. Another
  // thread may hold stdout while it waits at the turnstile.
  if (ftrylockfile(stdout) == 0) (void)std::fflush(stdout);
  _exit(Refusal::exit_status);
}

}  // namespace autotune::inject
