// Launch bounds are compiled into a kernel, so one architecture of a program has one set of them. A profile
// has winners for several. These functions choose the set, and leave a lookup only the winners that were
// measured with it.
#pragma once

#include <map>
#include <vector>

#include "profile/profile.hpp"
#include "support/errors.hpp"

namespace autotune {

/// The build that has tuned bounds, for each virtual architecture that has one. The key is 90 for compute_90.
using BoundsByArchitecture = std::map<int, KernelConfig>;

/// Chooses the bounds for a generated header, and rewrites the entries as those of a kernel that is compiled
/// with them. All the GPUs and variants that share an architecture must agree on its bounds. If they do not,
/// it gets none, and `warn` says so. The bounds must also allow `largest_baseline` threads, since variants
/// that were never tuned get them too.
BoundsByArchitecture settle_bounds(const std::vector<StoredProfile*>& entries, std::uint64_t largest_baseline,
                                   const Warn& warn);

/// Rewrites entries for autotune::find. That cannot know which bounds the program was compiled with, so it
/// gives no block that is larger than the baseline's, which all bounds allow.
std::vector<StoredProfile> limit_to_baseline_block(std::vector<StoredProfile> entries);

}  // namespace autotune
