// CUPTI, as the program that autotune is in has it.
#pragma once

#include <cuda.h>
#include <cupti.h>

#include <string>
#include <vector>

#include "capture/driver.hpp"

namespace autotune::inject {

/// The program's own CUPTI if it has one, since two copies would not know of each other. Throws Unavailable.
void open_cupti(const std::vector<std::string>& library_dirs);
const SharedLibrary& cupti();

/// Throws Unavailable, naming the call.
void check(CUptiResult result, const char* call);

#define AUTOTUNE_CALL_CUPTI(name, ...) \
  ::autotune::inject::check(::autotune::inject::cupti().get<decltype(name)>(#name)(__VA_ARGS__), #name)

}  // namespace autotune::inject
