// How a test tells the scripted worker what to do.
#pragma once

#include <cstdint>

#include "core/backend.hpp"

namespace autotune::test {

enum class Act : std::uint8_t {
  pass,
  slow,  // takes longer than the timeout, and says so beforehand
  fault,
  hang,  // for a bounded time
  crash,
  die_in_mid_message,
  bad_input,
  unknown_error,  // ends the context, with an error that no list has
};

inline constexpr double timeout_seconds = 0.5;

// Devices.
inline constexpr int absent_device = 1;
inline constexpr int crashing_device = 2;

inline KernelCall call_that(Act act, int kernel) {
  return {.kernel = kernel, .counts = {static_cast<int>(act)}};
}
inline Act act_of(const KernelCall& call) { return static_cast<Act>(call.counts.at(0)); }

}  // namespace autotune::test
