#pragma once

#include "core/counters.hpp"
#include "support/field.hpp"

namespace autotune {

/// Writes null for a counter that was not read.
Json counters_json(const Counters& counters);

Counters read_counters(const Field& field);

}  // namespace autotune
