#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace autotune {

using Row = std::vector<std::string>;

/// Lays out indented columns for a terminal. `alignment` has an 'l' or an 'r' for each.
std::string format_table(std::string_view alignment, const std::vector<Row>& rows);

/// Returns text such as "2.41 us" or "1.30 ms".
std::string format_time(double time_us);

std::string format_percent(double fraction, int decimals);

/// Makes `text` safe to print: nothing is left that a terminal would take as a command.
std::string printable(std::string_view text);

}  // namespace autotune
