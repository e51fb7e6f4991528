// Imports a T1 problem description as a spec that is known to parse. If the kernel's source can be found, the
// spec is fitted to it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "interop/t1_spec.hpp"

namespace autotune {

struct T1Import : T1Spec {
  std::optional<std::uint64_t> configs;  // summed over the variants; empty if there are too many to count
};

/// `description` was read from `file`. The spec's paths are relative to `spec_folder`. If `name` is empty,
/// the spec is named after the kernel. Throws BadInput.
T1Import import_t1(const Json& description, const std::filesystem::path& file,
                   const std::filesystem::path& spec_folder, const std::string& name);

}  // namespace autotune
