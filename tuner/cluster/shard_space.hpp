#pragma once

#include "cluster/part.hpp"
#include "core/spec.hpp"
#include "search/space.hpp"

namespace autotune {

/// Narrows a spec's space to the points that belong to `part`. A point is in the same part at every size.
///
/// The space is split by macros and register limit if those vary, else by template arguments, else by block,
/// so that only the baseline is compiled twice. In the first two cases, every part gets the points that share
/// the baseline's values. A launch site that is tied to those values has its own winner, which must come from
/// the same race as the overall one.
Space shard_space(Space space, const Spec& spec, const Part& part);

}  // namespace autotune
