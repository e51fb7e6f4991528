#pragma once

#include <filesystem>

namespace autotune {

/// Makes the next autotune::find read `folder` again. What earlier calls returned stays valid.
void forget_profiles(const std::filesystem::path& folder);

/// Makes it read the sources again too. That suits a script, which compiles its kernels as it runs.
void forget_sources();

}  // namespace autotune
