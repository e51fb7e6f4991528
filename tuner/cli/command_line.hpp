#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"

namespace autotune::cli {

/// Fills in `options`, and returns the command to run. Throws BadInput.
Command parse_command_line(std::vector<std::string> arguments, Options& options);

}  // namespace autotune::cli
