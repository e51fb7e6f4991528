// JSON's text, before it is parsed.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace autotune {

/// Converts UTF-16 of either byte order, with or without a mark. Anything else is left as it is.
std::string to_utf8(std::string bytes);

/// Overwrites them with spaces, so that errors keep their line and column.
void blank_trailing_commas(std::string& text);

/// The last character of the string or the comment that starts at `start`. Past the end if it is not closed.
std::size_t end_of_string(std::string_view text, std::size_t start);
std::size_t end_of_comment(std::string_view text, std::size_t start);

}  // namespace autotune
