#pragma once

#include "capture/capture.hpp"
#include "compile/spec_inference.hpp"

namespace autotune {

/// Writes a spec for the source of a captured kernel, with the baseline, the sizes, the scalars and the data
/// of its first launch. The data goes into the user's data folder, and the spec names it by its hash. If
/// `request` names no kernel, it is the captured one.
///
/// Throws BadInput if the source's kernel is another, or takes something that a spec cannot describe.
Json spec_from_capture(Compilers& compilers, InferenceRequest request, const Capture& capture,
                       const Gpu& gpu);

}  // namespace autotune
