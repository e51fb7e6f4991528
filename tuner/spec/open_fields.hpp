// A spec is open where it says "?". `autotune init` writes that for what the kernel's code does not
// determine.
#pragma once

#include <string_view>
#include <vector>

#include "core/spec.hpp"
#include "support/json.hpp"

namespace autotune {

inline constexpr const char* open_mark = "?";

inline bool is_open(const Json& value) { return value.is_string() && value == open_mark; }

/// Lists a spec's open fields, and replaces each with a placeholder, so that the rest can be read.
std::vector<OpenField> take_open_fields(Json& document);

/// Throws BadInput if the spec has open fields, and names the flag that fills each.
void require_filled(const Spec& spec);
/// The same, for only the fields that a lookup needs.
void require_launch_filled(const Spec& spec);

}  // namespace autotune
