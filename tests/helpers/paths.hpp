// Paths are found from the test executable, so that a built tree can be copied to a machine with a GPU.
#pragma once

#include <filesystem>

namespace autotune::test {

/// The folder of the test executables and their helpers.
std::filesystem::path test_folder();

/// $AUTOTUNE_PROGRAM, else the `autotune` of this build.
std::filesystem::path program_path();

std::filesystem::path source_root();

/// Where scripts/setup installs what every checkout shares.
std::filesystem::path tools_cache();

}  // namespace autotune::test
