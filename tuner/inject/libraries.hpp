// The driver and CUPTI, as the program that we are in has them.
#pragma once

#include <cuda.h>
#include <cupti.h>

#include <string>
#include <vector>

#include "support/shared_library.hpp"

namespace autotune::inject {

const SharedLibrary& driver();

/// The program's own CUPTI if it has one, since two copies would not know of each other. Throws Unavailable.
void open_cupti(const std::vector<std::string>& library_dirs);
const SharedLibrary& cupti();

/// Both throw Unavailable, naming the call; a lost context throws device::KernelFault.
void check(CUresult result, const char* call);
void check(CUptiResult result, const char* call);

}  // namespace autotune::inject

// A call, by the exact name of its symbol: `cuMemGetAddressRange_v2`, and not the macro for it.
#define AUTOTUNE_TRY_DRIVER(name, ...) ::autotune::inject::driver().get<decltype(name)>(#name)(__VA_ARGS__)
#define AUTOTUNE_CALL_DRIVER(name, ...) \
  ::autotune::inject::check(AUTOTUNE_TRY_DRIVER(name, __VA_ARGS__), #name)
#define AUTOTUNE_CALL_CUPTI(name, ...) \
  ::autotune::inject::check(::autotune::inject::cupti().get<decltype(name)>(#name)(__VA_ARGS__), #name)
