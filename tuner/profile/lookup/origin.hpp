// Records which kernel an entry is of, so that autotune::find can tell it from others of the same name.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.hpp"

namespace autotune {

struct SourceText {
  std::filesystem::path path;
  std::string_view text;  // without carriage returns
};

/// The origin of the C++ function `kernel`. `sources` has the spec's source, then the headers that it
/// includes.
Origin origin_in_sources(const std::string& kernel, const std::vector<SourceText>& sources);

/// The origin of a kernel that autotune::tune measured in the executable or library `binary`.
Origin origin_in_binary(const std::filesystem::path& binary);

/// Where the entry's source was when it was tuned. Empty if that is not known.
std::filesystem::path tuned_source(const Origin& origin);

}  // namespace autotune
