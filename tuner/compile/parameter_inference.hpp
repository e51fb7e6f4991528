// A spec is inferred from one instance of a template, so its launch has that instance's numbers in it. With
// ITEMS = 4 the threads are "ceil_div(n, 4)", and to tune ITEMS they must be "ceil_div(n, ITEMS)".
#pragma once

#include <functional>
#include <vector>

#include "core/values.hpp"
#include "support/json.hpp"

namespace autotune {

/// Infers the spec of the instance with these template arguments. Throws BadInput if that does not compile.
using InstanceInference = std::function<Json(const Values& arguments)>;

/// Infers the spec of the instance that has each parameter's first value. Where a number in its "threads",
/// "grid" or "shared_bytes" grows in proportion to a parameter, the parameter's name takes its place.
/// `choices` has the values of each parameter, and none of its lists is empty.
Json infer_with_parameters(const std::vector<Values>& choices, const InstanceInference& infer);

}  // namespace autotune
