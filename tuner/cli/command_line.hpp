#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"

namespace autotune::cli {

/// Fills in `options`, and returns the command to run. Throws BadInput.
Command parse_command_line(std::vector<std::string> arguments, Options& options);

/// Whether the command runs a user's program, and so passes signals on to that.
inline bool takes_program(const std::string& command) { return command == "run" || command == "capture"; }

}  // namespace autotune::cli
