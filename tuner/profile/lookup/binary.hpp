// The executable or library that a piece of code is in.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace autotune {

/// The file that `address` was loaded from. It is the executable for any address that is in no library.
std::filesystem::path binary_at(const void* address);

/// A section of that file, as it lies in this process's memory. It is empty if there is none.
std::string_view loaded_section(const void* address, const std::string& name);

/// Changes whenever the file is built again.
std::string binary_stamp(const std::filesystem::path& binary);

/// Changes when one of the binary's kernels does, and not with its host code or when it is copied. If it has
/// no device code that can be read, this is its stamp.
std::string device_code_hash(const std::filesystem::path& binary);

}  // namespace autotune
