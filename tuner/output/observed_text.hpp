#pragma once

#include <string>

#include "observe/observed.hpp"

namespace autotune {

/// The costliest kernels, what to fix, and the advice of `--tune`.
std::string format_observation(const Observation& observation);

/// A demangled name without its return type and parameters, and cut to `longest`.
std::string short_kernel_name(std::string_view name, std::size_t longest);

}  // namespace autotune
