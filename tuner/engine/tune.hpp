// One kernel, from its sizes to its entry in a profile: sweep, race, probe.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/launch_planner.hpp"
#include "support/errors.hpp"
#include "profile/kernel_results.hpp"
#include "cluster/part.hpp"
#include "profile/journal.hpp"

namespace autotune {

struct TuningOptions {
  std::vector<Values> sizes;
  Budget budget;
  Cache cache = Cache::warm;
  std::uint64_t seed = 0;
  std::vector<Setting> hints;            // to try first
  std::vector<Setting> earlier_winners;  // of any size or GPU; see Entry::failed
  Part part;                             // of the space to search
  /// What the parts found, for a final. Their finalists take the place of a search, and what failed in one
  /// stays failed.
  std::span<const Findings> heats;
};

struct TuningObserver {
  std::function<void(const Values& size, const std::vector<Trial>& trials, std::size_t planned)> progress =
      [](auto&&...) {};
  std::function<void(const SizeReport&)> finished = [](auto&&) {};
  /// After each size, with all that is decided so far.
  std::function<void(const Entry&)> save = [](auto&&) {};
  Warn warn = [](auto&&) {};
};

/// Fills in the baseline and the sizes of `entry`. Throws Refusal if the baseline fails.
Entry tune_kernel(Lab& lab, const Session& session, const Journal& journal, Entry entry,
                  const TuningOptions& options, const TuningObserver& observer);

}  // namespace autotune
