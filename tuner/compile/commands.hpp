// A build system's flags for a source file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/spec.hpp"

namespace autotune {

/// Splits as a POSIX shell would, and expands nothing.
std::vector<std::string> split_command(std::string_view command);

/// From a compile_commands.json: the options that `source` is compiled with or, for a header, those of the
/// first CUDA file that includes it. Throws BadInput.
CompileOptions options_from_database(const std::filesystem::path& database,
                                     const std::filesystem::path& source);

/// From a file with one argument a line. Relative paths start at its folder.
CompileOptions options_from_file(const std::filesystem::path& file);

}  // namespace autotune
