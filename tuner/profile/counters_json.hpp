#pragma once

#include "core/counters.hpp"
#include "support/field.hpp"

namespace autotune {

/// What was not counted is null.
Json counters_json(const Counters& counters);

Counters read_counters(const Field& field);

}  // namespace autotune
