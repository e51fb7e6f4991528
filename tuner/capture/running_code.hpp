// Gets the code of a kernel that was loaded from a file, or compiled from one, before autotune could see it.
// The file may have changed since, or its path may now mean another. The proof of other code would give a
// wrong launch, so only the driver is believed.
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

namespace autotune {

/// Returns `file_contents` if they give the very cubin that the driver has for the function, since they may
/// hold the PTX that a proof needs. Otherwise it returns that cubin. The function must be of the current
/// context. Throws Unavailable if the driver's cubin cannot be found.
std::string running_code(CUfunction function, std::string_view file_contents);

}  // namespace autotune
