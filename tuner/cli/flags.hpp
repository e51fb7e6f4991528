// Declares each command and its flags to CLI11.
#pragma once

#include <CLI/CLI.hpp>

#include <utility>
#include <vector>

#include "cli/options.hpp"

namespace autotune::cli {

using Commands = std::vector<std::pair<CLI::App*, Command>>;

/// Adds every command to `app`, which then fills in `options` as it parses.
Commands add_commands(CLI::App& app, Options& options);

}  // namespace autotune::cli
