// Reads a tuning spec. docs/spec.md describes the format.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/spec.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"

namespace autotune {

inline constexpr int spec_format_version = 1;

/// One Spec for each variant. Paths are relative to `folder`. Throws BadInput, starting with `origin`.
std::vector<Spec> parse_spec(Json document, const std::filesystem::path& folder, const std::string& origin);

}  // namespace autotune
