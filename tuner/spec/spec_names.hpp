// The part of a spec that CMake must know while it configures, before anything is compiled.
#pragma once

#include <string>

#include "support/field.hpp"

namespace autotune {

/// The kernel's name in profiles and headers. Throws BadInput.
std::string read_name(const Field& root);

/// The command-line argument that makes `autotune` call print_spec_names.
inline constexpr std::string_view spec_names_command = "--spec-names";

/// Prints the name of the spec in `file`, and then its macros, as a CMake list. Returns the exit status.
int print_spec_names(const std::string& file);

}  // namespace autotune
