// One kernel, from its sizes to its entry in a profile: sweep, race, probe.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/part.hpp"
#include "engine/launch_planner.hpp"
#include "profile/journal.hpp"
#include "profile/kernel_results.hpp"
#include "support/errors.hpp"

namespace autotune {

struct TuningOptions {
  std::vector<Values> sizes;
  Budget budget;
  Cache cache = Cache::warm;
  std::uint64_t seed = 0;
  std::vector<KernelConfig> hints;            // to try first
  std::vector<KernelConfig> earlier_winners;  // of any size or GPU; see KernelProfile::failed
  Part part;                                  // of the space to search
  /// What the parts found, for a final. Their finalists take the place of a search, and what failed in one
  /// stays failed.
  std::span<const KernelResults> partial_results;
};

struct TuningObserver {
  std::function<void(const Values& size, const std::vector<Trial>& trials, std::size_t planned)> progress =
      [](auto&&...) {};
  std::function<void(const SizeReport&)> finished = [](auto&&) {};
  /// After each size, with all that is decided so far.
  std::function<void(const KernelProfile&)> save = [](auto&&) {};
  Warn warn = [](auto&&) {};
};

/// Fills in the baseline and the sizes of `entry`. Throws Refusal if the baseline fails.
KernelProfile tune_kernel(LaunchPlanner& planner, const GpuSession& session, const Journal& journal,
                          KernelProfile entry, const TuningOptions& options, const TuningObserver& observer);

}  // namespace autotune
