#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/probes.hpp"
#include "engine/size_evaluator.hpp"

namespace autotune {

/// What the probes showed of one config.
struct CheckResult {
  Outcome outcome;  // If this is not ok, the config must serve nowhere.
  std::string
      unverifiable;        // If this is not empty, the probes could not have shown a fault, and it says why.
  std::string exact_only;  // If this is not empty, no other size could be checked, and it says why.
  std::int64_t max_steps = 0;  // as in Winner
  Values max_size;             // likewise
};

/// A config that matches the baseline on one random input may still be wrong. This compares likely winners
/// with the baseline at other sizes and on other data (the probes), and finds the largest size that each may
/// serve.
///
///     FinalistChecker checker(planner, free_bytes);
///     const CheckResult result = checker.check(evaluator, {trial}, baseline_us).front();
///
/// A probe at which the baseline itself fails is left out. This is testing, not proof.
class FinalistChecker {
 public:
  FinalistChecker(LaunchPlanner& planner, std::uint64_t free_bytes, std::span<const Spec> other_launches = {})
      : planner_(planner), free_bytes_(free_bytes), other_launches_(other_launches) {}

  /// Returns a result for each trial. The trials must have passed at the evaluator's size.
  std::vector<CheckResult> check(const SizeEvaluator& evaluator, const std::vector<Trial>& trials,
                                 double baseline_us);

 private:
  LaunchPlanner& planner_for(const Probe& probe);
  /// Makes the probe's `workload` and runs its baseline. Returns why that failed, or an empty string.
  std::string prepare(const Probe& probe, const Workload& tuned, double baseline_us, Workload& workload);
  /// Runs the config on the probe. Returns nothing if it cannot launch there, as a lookup would then skip it.
  std::optional<Outcome> verify(const Probe& probe, const Workload& workload, KernelConfig config);
  void note_outputs(const std::vector<WrittenRange>& written);
  [[nodiscard]] std::string why_unverifiable(const Workload& tuned) const;
  [[nodiscard]] std::string why_capture_is_unverifiable(const Workload& tuned) const;
  void set_limits(const Trial& trial, const std::vector<Values>& passed_sizes, bool passed_doubled_grid,
                  CheckResult& result) const;

  LaunchPlanner& planner_;
  std::optional<Spec> spare_spec_;  // These two are made for the first probe with spare buffers.
  std::optional<LaunchPlanner> spare_planner_;
  std::uint64_t free_bytes_;
  std::span<const Spec> other_launches_;  // as in Job
  int crashes_ = 0;                       // It counts the probes at which the baseline faulted or hung.
  std::vector<WrittenRange> written_;     // by buffer: what the baseline wrote, over all probes
  std::map<Probe, std::string> baseline_failures_;  // A fault or a hang is too slow to repeat.
  std::vector<Probe> series_ends_;                  // See Probe::series.
};

}  // namespace autotune
