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

/// Prints a line that the next output overwrites, and only to a terminal.
void show_progress(std::string_view text);

}  // namespace autotune::cli
