#pragma once

#include <functional>

#include "core/spec.hpp"
#include "search/space.hpp"

namespace autotune {

/// Visits each config of the spec's space at its first size, as far as that is known with no compile and no
/// GPU. Gives up, returning false, after about a second's work. Throws BadInput if a condition cannot be
/// evaluated.
bool for_each_config(const Spec& spec, const std::function<void(const Point&)>& visit);

}  // namespace autotune
