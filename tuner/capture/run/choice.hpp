// Which kernels to capture. The program runs once, so the choice is made from the costs that are known so
// far, and made again when it has ended.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "capture/run/request.hpp"

namespace autotune {

/// Whether `name` holds `pattern`, in which * and ? are wild. The empty pattern is in every name.
bool matches(std::string_view name, std::string_view pattern);

/// The library that a kernel is of, such as "cuBLAS" or "PyTorch", or empty. It goes by the kernel's symbol,
/// and by the stack of a launch.
std::string_view library_of(std::string_view symbol, const std::vector<StackFrame>& stack);

/// Whether a library's kernels spin until work on other GPUs has run.
inline bool waits_for_other_gpus(std::string_view library) {
  return library == "NCCL" || library == "NVSHMEM";
}

/// Whether the request names the kernel, or could choose it by its cost.
bool is_eligible(const RunRequest& request, const ObservedKernel& kernel);

/// Whether the request names the kernel, or it is among the costliest of those that are eligible.
bool is_wanted(const RunRequest& request, const Observation& observation, const ObservedKernel& kernel);

/// Picks one of the captures that the program's processes left of a kernel, and puts the launch to time
/// first: the longest of the costliest shape, and if possible one that changes memory. The result is empty if
/// there is none.
std::optional<Capture> choose_capture(const std::vector<Capture>& captures, const ObservedKernel& kernel);

/// Says why a kernel that was wanted has no capture.
std::string why_not_captured(const ObservedKernel& kernel);

}  // namespace autotune
