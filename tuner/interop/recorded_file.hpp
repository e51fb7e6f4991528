// Reads another tuner's record of a search space: a Kernel Tuner cache, or T4 results.
#pragma once

#include <filesystem>
#include <string_view>

#include "profile/recorded_space.hpp"

namespace autotune {

/// The file may be gzipped. Throws BadInput.
RecordedSpace read_recorded_space(const std::filesystem::path& path);
/// Parses `text` that has already been read from `path`.
RecordedSpace parse_recorded_space(std::string_view text, const std::filesystem::path& path);

}  // namespace autotune
