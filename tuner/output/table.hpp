#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace autotune {

using Row = std::vector<std::string>;

/// Columns for a terminal, indented. `alignment` has an 'l' or an 'r' for each.
std::string format_table(std::string_view alignment, const std::vector<Row>& rows);

/// "2.41 us", "1.30 ms".
std::string format_time(double time_us);

std::string format_percent(double fraction, int decimals);

/// `text` without what a terminal would take as a command.
std::string printable(std::string_view text);

}  // namespace autotune
