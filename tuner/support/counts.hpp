#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace autotune {

/// Reads `1000000`, `1e6`, `16M` or `2^24`. Returns nothing if the text is not such a count.
std::optional<std::int64_t> try_parse_count(std::string_view text);

/// The same, but throws BadInput if the text is not a count.
std::int64_t parse_count(std::string_view text);

}  // namespace autotune
