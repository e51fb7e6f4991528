// A kernel's entry in a profile, to and from JSON. docs/profiles.md describes the format.
#pragma once

#include <filesystem>
#include <string>

#include "profile/config_json.hpp"
#include "profile/profile.hpp"
#include "support/field.hpp"

namespace autotune {

inline constexpr int profile_format_version = 2;

/// `folder` is that of the file that will hold it. With none, the entry does not say where its project is.
Json json_of(const KernelProfile& entry, const std::filesystem::path& folder = {});
/// The latest build, with the others as its "earlier". `builds` must not be empty.
Json json_of(const Builds& builds, const std::filesystem::path& folder);

/// What a program states to say which kernel it holds: a hash of the sources, flags, spec and rule. It leaves
/// out the compiler and the architecture, so that one id serves every GPU and outlasts a change of toolkit.
std::string build_id(const KernelProfile& entry);
BuildKey key_of(const KernelProfile& entry);

/// Validates the entry, so that what it returns is safe to look up and to write into a header.
KernelProfile read_entry(const Field& field, const std::filesystem::path& folder = {});
/// A kernel's entry and its "earlier" ones. A damaged build goes to `on_damage`, and is left out.
Builds read_builds(const Field& field, const std::filesystem::path& folder,
                   const std::function<void(const BadInput&)>& on_damage);

}  // namespace autotune
