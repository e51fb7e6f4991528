// JSON's text, before it is parsed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace autotune {

/// Converts JSON that was saved as UTF-16. Any other text is returned as it is. Throws BadInput, starting
/// with `origin`.
std::string to_utf8(std::string bytes, const std::string& origin);

/// Throws BadInput, starting with `origin`, if the JSON in `text` is too long, too deep, or has too many
/// values. A parsed value takes far more memory than the two bytes of "0,", so a file may hold only one for
/// each 8 of `max_bytes`.
///
/// It builds nothing, so a hostile file costs little. Returns where the trailing commas are, which the parser
/// refuses.
std::vector<std::size_t> require_within_limits(std::string_view text, const std::string& origin,
                                               std::uint64_t max_bytes);

}  // namespace autotune
