#pragma once

#include <string_view>

#include "core/compiled.hpp"

namespace autotune {

/// Adds what ptxas decided for `kernel.entry`: registers, shared and local memory, barriers, and a hash of
/// the code. Throws BadInput if the cubin is damaged.
void read_cubin(std::string_view cubin, KernelInfo& kernel);

}  // namespace autotune
