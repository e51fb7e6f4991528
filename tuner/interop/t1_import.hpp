// A T1 description made into a spec that is known to parse, fitted to the kernel's source where that is at
// hand.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "interop/t1_spec.hpp"

namespace autotune {

struct T1Import : T1Spec {
  std::optional<std::uint64_t> configs;  // of all variants; empty if there are too many to count
};

/// `description` was read from `file`. The spec's paths are relative to `spec_folder`, and an empty `name`
/// leaves it the kernel's. Throws BadInput.
T1Import import_t1(const Json& description, const std::filesystem::path& file,
                   const std::filesystem::path& spec_folder, const std::string& name);

}  // namespace autotune
