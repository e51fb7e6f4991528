// A program's data may be large or private, so a spec that is written from a capture keeps it out of the
// project. It lies in the user's data folder, and the spec names it as "captured:HASH". A fingerprint needs
// only that hash, so a profile stays fresh on a machine that lacks the data.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/spec.hpp"

namespace autotune {

/// Stores elements as an .npy file that only its owner can read, and returns its name for a spec. Throws
/// BadInput.
std::string keep_captured_file(std::string_view bytes, Element element);

/// The path that a name of that form stands for, whether or not the file is there.
std::optional<std::string> captured_file(std::string_view name);

bool is_captured_file(const std::filesystem::path& path);

/// The hash of a data file's contents. That of a captured file is taken from its name.
std::string hash_of_data_file(const std::string& path);

/// Throws BadInput if a captured file that the spec names is missing or has changed.
void require_captured_files(const Spec& spec);

}  // namespace autotune
