// JSON as people save it, and as they like to read it.
#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>

namespace autotune {

using Json = nlohmann::ordered_json;

inline constexpr std::size_t max_json_depth = 64;

/// Takes UTF-8 or UTF-16, a byte-order mark, comments and trailing commas. Throws BadInput, starting with
/// `origin`, for anything else that is not JSON, a repeated key, or nesting deeper than max_json_depth.
Json parse_json(std::string text, const std::string& origin);

Json read_json(const std::filesystem::path& path, std::uint64_t max_bytes);

/// Indented, with each small object on one line. Ends in a line break.
std::string format_json(const Json& value);

}  // namespace autotune
