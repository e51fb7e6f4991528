#pragma once

#include "cluster/part.hpp"
#include "core/spec.hpp"
#include "search/space.hpp"

namespace autotune {

/// The points of a spec's space that belong to `part`. A point is in the same part at every size.
///
/// Builds are dealt out if there are several, else functions, else blocks, so no compile is repeated but the
/// baseline's. What has the baseline's build or function is in every part: a launch site that is tied to it
/// has a winner of its own, which must come from the same race as the overall one.
Space shard_space(Space space, const Spec& spec, const Part& part);

}  // namespace autotune
