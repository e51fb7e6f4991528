#pragma once

#include <filesystem>

namespace autotune {

/// Makes the next autotune::find read `folder` again. What earlier calls returned stays valid.
void forget_profiles(const std::filesystem::path& folder);

}  // namespace autotune
