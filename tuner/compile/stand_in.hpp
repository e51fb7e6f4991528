#pragma once

#include <string>

#include "compile/request.hpp"
#include "compile/sources.hpp"

namespace autotune {

/// Fits a unit to what its sources hold. Each `tuned/` header that they include gets a stand-in, since the
/// real one is made from the profile, and host options are dropped if no source tests their macros.
void adapt_to_sources(TranslationUnit& unit, const Sources& sources, const std::string& own_headers);

}  // namespace autotune
