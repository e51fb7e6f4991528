#pragma once

#include <string>

#include "compile/request.hpp"
#include "compile/sources.hpp"

namespace autotune {

/// Prepares a unit for compiling. Each `tuned/` header that its sources include gets a stub, since the real
/// one is generated from the profile. Host options are dropped if no source tests their macros.
void adapt_to_sources(TranslationUnit& unit, const Sources& sources, const std::string& own_headers);

}  // namespace autotune
