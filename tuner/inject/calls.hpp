// What the driver can tell of a launch that the program is making.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "capture/launched_function.hpp"
#include "capture/run/cuda_calls.hpp"
#include "inject/libraries.hpp"

namespace autotune::inject {

using Seconds = std::chrono::duration<double>;

/// The role of each call, by its callback ID.
std::vector<Role> roles_in(CUpti_CallbackDomain domain);

/// The arguments, counted from 1, that are an address in this process that CUDA does not know. Structs are
/// left out, since their padding often holds old addresses from the stack.
std::vector<std::size_t> host_pointers(const std::vector<std::string_view>& arguments);

}  // namespace autotune::inject
