// The CUDA driver, as the program that autotune is in has it.
#pragma once

#include <cuda.h>

#include "support/shared_library.hpp"

namespace autotune {

/// Throws Unavailable if there is none.
const SharedLibrary& driver();

/// Throws Unavailable, naming the call, unless it succeeded.
void require_success(CUresult result, const char* call);

// These make a call by the exact name of its symbol: `cuMemGetAddressRange_v2`, and not the macro for it.
#define AUTOTUNE_TRY_DRIVER(name, ...) ::autotune::driver().get<decltype(name)>(#name)(__VA_ARGS__)
#define AUTOTUNE_CALL_DRIVER(name, ...) \
  ::autotune::require_success(AUTOTUNE_TRY_DRIVER(name, __VA_ARGS__), #name)

}  // namespace autotune
