// Joining what different cards found. Their times are never compared: only how far each winner is ahead of
// the baseline that it raced.
#pragma once

#include <vector>

#include "profile/profile.hpp"
#include "profile/size_report.hpp"

namespace autotune {

/// What one card found of one kernel, or of a part of its space.
struct KernelResults {
  KernelProfile profile;
  std::vector<SizeReport> reports;

  /// Null if that size was not tuned.
  [[nodiscard]] const SizeReport* report_at(const Values& size) const;
  /// The same for one of the entry's own sizes, whose report usually has the same index.
  [[nodiscard]] const SizeReport* report_of(const SizeResult& result) const;
};

/// Whether it counts against its config. One that cannot be launched does not: a lookup checks that itself.
inline bool has_failed(const Trial& trial) {
  return trial.status != Status::ok && trial.status != Status::unlaunchable;
}

/// The trial of `setting`, if it has failed.
const Trial* failure_in(const SizeReport& report, const KernelConfig& config);

/// Adds the trials of `other` whose settings `report` lacks, and the failures of those that it has, unless
/// they were its finalists.
void add_trials(SizeReport& report, const SizeReport& other);

/// Joins the parts of one kernel, which have the same build and sizes. Each size's result is one part's,
/// whole. Of equals, the first wins.
KernelResults join_parts(std::vector<KernelResults> parts);

/// Joins entries of one build that were tuned apart, with the one that a profile already `held`, if any.
/// Each size keeps its newest result. If the times are equal or unknown, it keeps the one that was held, or
/// else the one with the greatest speed-up. The order of `arrived` does not matter, and nor do repeats.
KernelProfile join_entries(const std::vector<KernelProfile>& arrived, const KernelProfile* held = nullptr);

}  // namespace autotune
