#include "engine/counter_reader.hpp"

namespace autotune {

void CounterReader::read(Lab& lab, const TuningOptions& options, SizeReport& report) try {
  if (has_given_up_) return;
  const auto candidate = [&](std::size_t index) {
    return lab.candidate(report.trials.at(index).launch.setting, report.size);
  };
  const Lab::Candidate baseline = candidate(report.baseline);
  const Call baseline_call = lab.call(baseline);
  const Call best_call = lab.call(candidate(report.best));
  const Outcome prepared =
      lab.bench->prepare(lab.geometry.workload(baseline.placed, baseline.kernel, options.seed));
  if (prepared.status != Status::ok) throw Refusal("the baseline failed this time: {}", prepared.reason);

  const Method method{options.cache, !report.drift.empty()};
  Counters of_baseline = lab.bench->count(baseline_call, method);
  report.best_counters = report.best == report.baseline ? of_baseline : lab.bench->count(best_call, method);
  report.baseline_counters = std::move(of_baseline);
} catch (const Unavailable& error) {
  has_given_up_ = true;
  warn_(fmt::format("tuning goes on without hardware counters: {}", error.what()));
} catch (const Error& error) {
  warn_(fmt::format("{} at {} has no hardware counters: {}", lab.spec.name, to_string(report.size),
                    error.what()));
}

}  // namespace autotune
