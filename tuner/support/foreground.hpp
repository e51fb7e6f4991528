// A user's program, run as if the shell had started it.
#pragma once

#include "support/process.hpp"

namespace autotune {

struct ExitStatus {
  int status = 0;                // 128 + N after signal N
  int signal = 0;                // that ended it, if one did
  bool was_interrupted = false;  // This process got a terminating signal while the program ran.
};

/// Runs the program with this process's standard streams, and forwards signals to it. The program does not
/// outlive this process. Throws BadInput if it cannot be started.
ExitStatus run_in_foreground(const Command& command);

/// Ends this process by `signal`, so that its parent sees what it would have seen of the program. Leaves no
/// core.
[[noreturn]] void die_of(int signal);

}  // namespace autotune
