#pragma once

#include <string>

#include "capture/run/observed.hpp"

namespace autotune {

/// Describes a run: its costliest kernels, what to fix, and the advice of `--tune`.
std::string format_observation(const Observation& observation);

/// Drops a demangled name's return type and parameters, and cuts it to `longest`.
std::string short_kernel_name(std::string_view name, std::size_t longest);

/// What came of tuning the kernel `name`, in indented lines.
std::string format_advice(const std::string& name, const Retuning& tuning);

}  // namespace autotune
