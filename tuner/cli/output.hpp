// Results go to stdout, and all else to stderr.
#pragma once

#include <string>
#include <string_view>

#include "support/json.hpp"

namespace autotune::cli {

void print(std::string_view text);
void print_json(const Json& value);

/// A line on stderr.
void note(std::string_view text);
void warn(const std::string& text);

/// A line that the next output overwrites. Only a terminal gets it.
void show_progress(std::string_view text);

}  // namespace autotune::cli
