#pragma once

#include <string>

#include "capture/run/applied.hpp"
#include "capture/run/observed.hpp"

namespace autotune {

/// Describes a run: its costliest kernels, what to fix, and the advice of `--tune`.
std::string format_observation(const Observation& observation);

/// Drops a demangled name's return type and parameters, and cuts it to `longest`.
std::string short_kernel_name(std::string_view name, std::size_t longest);

/// What came of tuning the kernel `name`, in indented lines.
std::string format_advice(const std::string& name, const Retuning& tuning);

/// The GPU time before and after `run --apply`, for each kernel and in all.
std::string format_applied(const std::vector<AppliedKernel>& kernels);

}  // namespace autotune
