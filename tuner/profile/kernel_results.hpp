// Joins results from different GPUs. It never compares their times, only each winner's speed-up over the
// baseline on the same GPU.
#pragma once

#include <vector>

#include "profile/profile.hpp"
#include "profile/size_report.hpp"

namespace autotune {

/// The results of tuning one kernel, or a part of its space, on one GPU.
struct KernelResults {
  KernelProfile profile;
  std::vector<SizeReport> reports;

  /// Returns null if that size was not tuned.
  [[nodiscard]] const SizeReport* report_at(const Values& size) const;
  /// Like report_at, for one of `profile.sizes`, whose report usually has the same index.
  [[nodiscard]] const SizeReport* report_of(const SizeResult& result) const;
};

/// Whether the trial disqualifies its config. An unlaunchable one does not, as a lookup checks that itself.
inline bool has_failed(const Trial& trial) {
  return trial.status != Status::ok && trial.status != Status::unlaunchable;
}

/// Returns the trial of `config` if it has failed, or else null.
const Trial* failure_in(const SizeReport& report, const KernelConfig& config);

/// Adds the trials of `other` whose configs `report` lacks. For a config that both have, it copies a failure,
/// unless the config is the baseline or a finalist in `report`.
void add_trials(SizeReport& report, const SizeReport& other);

/// Joins the parts of one kernel, which have the same build and sizes. Each size takes its whole result from
/// one part. On a tie, the first part wins.
KernelResults join_parts(std::vector<KernelResults> parts);

/// Joins entries of one build that were tuned apart, with the one that a profile already `held`, if any.
/// Each size keeps its newest result. If the times are equal or unknown, it keeps the one that was held, or
/// else the one with the greatest speed-up. The order of `arrived` does not matter, and nor do repeats.
KernelProfile join_entries(const std::vector<KernelProfile>& arrived, const KernelProfile* held = nullptr);

}  // namespace autotune
