#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/probes.hpp"
#include "engine/size_evaluator.hpp"
#include "engine/size_limits.hpp"

namespace autotune {

/// What the probes showed of one config.
struct CheckResult {
  Outcome outcome;  // If this is not ok, the config must serve nowhere.
  /// If this is not empty, the probes could not have shown a fault in any config, and it says why.
  std::string unverifiable;
  /// If this is not empty, a lookup could not keep the config from sizes where it is wrong, and it says why.
  std::string unservable;
  std::string exact_only;  // If this is not empty, no other size could be checked, and it says why.
  SizeLimits limits;

  [[nodiscard]] bool can_win() const {
    return outcome.status == Status::ok && unverifiable.empty() && unservable.empty();
  }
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
  /// A planner for a changed copy of the spec.
  struct OtherPlanner {
    OtherPlanner(Spec changed, const LaunchPlanner& original)
        : spec(std::move(changed)), planner(spec, original.provider, original.gpu, original.executor) {}

    Spec spec;
    LaunchPlanner planner;
  };

  LaunchPlanner& planner_for(const Probe& probe);
  /// Returns a planner that ignores the conditions that a lookup cannot evaluate.
  LaunchPlanner& planner_like_lookup();
  /// Makes the probe's `workload` and runs its baseline. Returns why that failed, or an empty string.
  std::string prepare(const Probe& probe, const Workload& tuned, double baseline_us, Workload& workload);
  /// Runs the config on the probe. Returns nothing if it cannot launch there, as a lookup would then skip it.
  std::optional<Outcome> verify(const Probe& probe, const Workload& workload, KernelConfig config);
  void note_outputs(const std::vector<WrittenRange>& written);
  [[nodiscard]] std::string why_unverifiable(const Workload& tuned) const;
  [[nodiscard]] std::string why_capture_is_unverifiable(const Workload& tuned) const;

  LaunchPlanner& planner_;
  std::optional<OtherPlanner> with_spare_buffers_;  // These two are made when a probe first needs them.
  std::optional<OtherPlanner> like_lookup_;
  std::uint64_t free_bytes_;
  std::span<const Spec> other_launches_;  // as in Job
  int crashes_ = 0;                       // It counts the probes at which the baseline faulted or hung.
  std::vector<WrittenRange> written_;     // by buffer: what the baseline wrote, over all probes
  std::map<Probe, std::string> baseline_failures_;  // A fault or a hang is too slow to repeat.
  std::vector<Probe> series_ends_;                  // See Probe::series.
};

}  // namespace autotune
