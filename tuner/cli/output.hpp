// Results go to stdout, and all else to stderr.
#pragma once

#include <string>
#include <string_view>

#include "support/json.hpp"

namespace autotune::cli {

void print(std::string_view text);
void print_json(const Json& value);

/// Prints a line on stderr.
void note(std::string_view text);
void warn(const std::string& text);

/// Prints a line that the next output overwrites, and only to a terminal. `done` and `planned` count configs,
/// and are 0 where they are not known.
void show_progress(std::string_view text, std::size_t done = 0, std::size_t planned = 0);

/// From now on, each step is also printed as "progress DONE/PLANNED TEXT", for a parent that draws its own
/// bar.
void show_progress_as_lines();

}  // namespace autotune::cli
