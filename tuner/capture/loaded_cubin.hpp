// Tells what code a kernel has, even if it was loaded before autotune could watch. Its file or its headers
// may have changed since, or a path may now mean another file. The proof of other code would give a wrong
// launch, so only the driver is believed.
//
//     const std::string cubin = loaded_cubin(function);
//     const std::string& code = loads_as_cubin(file_contents, cubin) ? file_contents : cubin;
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

namespace autotune {

/// The function must be of the current context. Throws Unavailable if its cubin cannot be found.
std::string loaded_cubin(CUfunction function);

/// Says whether the current GPU would get that very cubin from `image`, which may be a cubin, PTX, a fat
/// binary or anything else. PTX is loaded for a moment, since only the driver knows what it makes of it.
bool loads_as_cubin(std::string_view image, const std::string& cubin);

}  // namespace autotune
