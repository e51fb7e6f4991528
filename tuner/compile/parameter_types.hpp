// The types of a kernel's parameters as the compiler laid them out, from the DWARF of a cubin built with -G.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/compiled.hpp"

namespace autotune {

/// Returns the fields of each parameter, by offset. A union counts as its first member, and a bit-field as
/// its storage. Throws BadInput if the cubin does not describe the kernel.
std::vector<std::vector<ScalarField>> read_parameter_fields(std::string_view cubin, const std::string& entry);

}  // namespace autotune
