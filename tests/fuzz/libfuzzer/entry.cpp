// libFuzzer's way into the harness HARNESS.
#include <csignal>
#include <cstddef>
#include <cstdint>

#include "fuzz/harnesses.hpp"

#ifndef HARNESS  // for a tool that reads this file alone
#define HARNESS spec
#endif

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

/// libFuzzer counts only wall time. This lets `ulimit -t` end a run in good order.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  (void)std::signal(SIGXCPU, [](int) { (void)std::raise(SIGUSR1); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  autotune::fuzz::HARNESS({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
