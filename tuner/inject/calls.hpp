// What the driver can tell of a launch that the program is making.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "inject/libraries.hpp"
#include "observe/cuda_calls.hpp"

namespace autotune::inject {

using Seconds = std::chrono::duration<double>;

/// The role of each call, by its callback ID.
std::vector<Role> roles_in(CUpti_CallbackDomain domain);

/// The kernel as it is in the current context, loaded if it was not. Null if that fails.
CUfunction function_of(const LaunchCall& call);
/// Loads it from another thread, because CUPTI does not report a module that is loaded within a callback. The
/// wait is bounded, as the caller may hold a lock that the driver needs.
void load_aside(const LaunchCall& call, Seconds patience);

/// The bytes of each argument.
std::vector<std::string_view> arguments_of(const LaunchCall& call, CUfunction function);

/// The arguments, counted from 1, that hold an address in this process that CUDA does not know. A struct's
/// padding often holds old ones from the stack, so looking `into_structs` finds too many.
std::vector<std::size_t> host_pointers(const std::vector<std::string_view>& arguments,
                                       bool into_structs = false);

/// The NVIDIA library that the calling thread is in, such as "libcublas", or empty.
std::string_view calling_library();

struct PointerFacts {
  unsigned memory_type = 0;  // a CUmemorytype, or 0 if CUDA does not know the address
  unsigned is_managed = 0;
  int device = -1;
  CUdeviceptr here = 0;  // 0 if the current context cannot reach it
};

PointerFacts facts_of(std::uint64_t address);

}  // namespace autotune::inject
