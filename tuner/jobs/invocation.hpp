// Turns a call of autotune::tune into a spec and a capture.
#pragma once

#include <filesystem>
#include <string>

#include <autotune/detail/request.hpp>

#include "capture/replay_spec.hpp"

namespace autotune {

/// A spec with the call's size, launch rule and baseline, and none of its arguments. Throws BadInput.
Spec launch_spec(const std::string& name, const detail::TuneRequest& request);

/// Throws BadInput if a buffer is empty, or two overlap.
std::vector<DeclaredBuffer> declared_buffers(const detail::TuneRequest& request);

/// Copies the kernel's code, and all the memory that the call can reach, into `folder`. It launches nothing,
/// so the capture has no results. The GPU must be idle. Throws Error.
Capture capture_call(const detail::Invocation& invocation, const Shape& shape,
                     const std::vector<DeclaredBuffer>& declared, const Gpu& gpu,
                     const std::filesystem::path& folder);

}  // namespace autotune
