// What the driver can tell of the function that a launch names.
#pragma once

#include <string_view>
#include <vector>

#include "capture/run/cuda_calls.hpp"

namespace autotune::inject {

/// The kernel as it is in the current context, loaded if it was not. Null if that fails.
CUfunction function_of(const LaunchCall& call);

/// The bytes of each argument.
std::vector<std::string_view> arguments_of(const LaunchCall& call, CUfunction function);

}  // namespace autotune::inject
