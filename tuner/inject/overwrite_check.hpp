// CUPTI declares the parameters of a call constant, and does not promise that the driver sees a change to
// them. This finds out with two tiny kernels of autotune's own, before any of the program's launches is
// changed.
#pragma once

#include <string_view>

#include "inject/calls.hpp"

namespace autotune::inject {

/// The names of those kernels start with this.
inline constexpr std::string_view check_kernel_prefix = "autotune_check_";

/// Whether overwriting a launch of each kind changes its function, its grid and its block. The context must
/// be current.
bool can_overwrite_launches(CUcontext context);

/// The callback must call this when a launch of autotune's own starts.
void overwrite_own_launch(Role role, const void* parameters);

}  // namespace autotune::inject
