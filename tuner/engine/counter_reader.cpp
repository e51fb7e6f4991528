#include "engine/counter_reader.hpp"

namespace autotune {

void CounterReader::read(LaunchPlanner& planner, Cache cache, std::uint64_t seed, SizeReport& report) try {
  if (has_given_up_) return;
  const auto plan = [&](std::size_t index) {
    return planner.plan(report.trials.at(index).launch.config, report.size);
  };
  const Workload workload = planner.spec_formulas.workload(plan(report.baseline), seed);
  const KernelCall best = planner.spec_formulas.call(plan(report.best));
  const TimingMethod method{cache, !report.drift.empty()};
  Counters of_baseline = planner.executor->count(workload, workload.baseline, method);
  report.best_counters =
      report.best == report.baseline ? of_baseline : planner.executor->count(workload, best, method);
  report.baseline_counters = std::move(of_baseline);
} catch (const Unavailable& error) {
  has_given_up_ = true;
  warn_(fmt::format("tuning goes on without hardware counters: {}", error.what()));
} catch (const Error& error) {
  warn_(fmt::format("{} at {} has no hardware counters: {}", planner.spec.name, to_string(report.size),
                    error.what()));
}

}  // namespace autotune
