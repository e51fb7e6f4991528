// Reads the flags that a build system compiles a source file with.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/spec.hpp"

namespace autotune {

/// Splits as a POSIX shell would, and expands nothing.
std::vector<std::string> split_command(std::string_view command);

/// The options of a command line that was run in `folder`, with its --options-file files read.
CompileOptions options_of_words(const std::vector<std::string>& words, const std::filesystem::path& folder);

/// Reads from a compile_commands.json the options that `source` is compiled with. A header gets those of the
/// first CUDA file that includes it. Throws BadInput.
CompileOptions options_from_database(const std::filesystem::path& database,
                                     const std::filesystem::path& source);

/// From a file with one argument a line. Relative paths start at its folder.
///
/// autotune_add_profile also writes a line "COMMANDS:" with a compile_commands.json, and a line "OBJECT:" for
/// each object file of the target and of its libraries. The command of one of those takes the place of the
/// arguments, if it compiles CUDA.
CompileOptions options_from_file(const std::filesystem::path& file, const std::filesystem::path& source);

}  // namespace autotune
