#pragma once

#include <functional>
#include <optional>

#include "core/values.hpp"

namespace autotune {

/// A size that `is_allowed` accepts and that is at least `wanted` on each of the first `axes` variables, as
/// close to it as can be found. `known` must be allowed. Conditions usually ask for multiples of something,
/// and then that something divides `known`.
std::optional<Values> round_up_to_allowed(const Values& wanted, const Values& known, std::size_t axes,
                                          const std::function<bool(const Values&)>& is_allowed);

}  // namespace autotune
