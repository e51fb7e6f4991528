#include "engine/counter_reader.hpp"

namespace autotune {

void CounterReader::read(LaunchPlanner& planner, const TuningOptions& options, SizeReport& report) try {
  if (has_given_up_) return;
  const auto candidate = [&](std::size_t index) {
    return planner.candidate(report.trials.at(index).launch.config, report.size);
  };
  const LaunchPlanner::Candidate baseline = candidate(report.baseline);
  const KernelCall baseline_call = planner.call(baseline);
  const KernelCall best_call = planner.call(candidate(report.best));
  const Outcome prepared = planner.backend->prepare(
      planner.spec_formulas.workload(baseline.placed, baseline.kernel, options.seed));
  if (prepared.status != Status::ok) throw Refusal("the baseline failed this time: {}", prepared.reason);

  const TimingMethod method{options.cache, !report.drift.empty()};
  Counters of_baseline = planner.backend->count(baseline_call, method);
  report.best_counters =
      report.best == report.baseline ? of_baseline : planner.backend->count(best_call, method);
  report.baseline_counters = std::move(of_baseline);
} catch (const Unavailable& error) {
  has_given_up_ = true;
  warn_(fmt::format("tuning goes on without hardware counters: {}", error.what()));
} catch (const Error& error) {
  warn_(fmt::format("{} at {} has no hardware counters: {}", planner.spec.name, to_string(report.size),
                    error.what()));
}

}  // namespace autotune
