#pragma once

#include <string_view>

namespace autotune {

/// Says whether two builds of one file have the same instructions, calls, variables, literals and shared
/// memory. They may differ in the file's folder, which `assert` and debugging information hold.
bool is_same_code(std::string_view first_cubin, std::string_view second_cubin);

}  // namespace autotune
