#pragma once

#include <filesystem>
#include <string>

namespace autotune {

/// Reads a file, and inflates it if it is gzipped, whatever its name. Throws BadInput.
std::string read_plain_or_gzipped(const std::filesystem::path& path);

}  // namespace autotune
