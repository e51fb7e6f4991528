#pragma once

#include <string>
#include <vector>

#include "compile/flags.hpp"
#include "compile/sources.hpp"

namespace autotune {

/// Returns the flags that can change the device code of `sources`, with paths removed. A profile is stale
/// when they change.
std::vector<std::string> fingerprint_flags(const Flags& flags, const Sources& sources);

}  // namespace autotune
