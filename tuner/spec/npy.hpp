#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/element.hpp"

namespace autotune {

/// The elements of a NumPy array, in C order. A vector or a complex number counts as its parts. bfloat16 and
/// the 8-bit floats, which NumPy lacks, are read from integers or raw bytes of their size. Throws BadInput
/// unless the array holds `element`s.
std::string parse_npy(std::string bytes, Element element);

/// The contents of a file that holds these elements, as an array of one axis.
std::string format_npy(std::string_view bytes, Element element);

/// The elements in a file, from its header and its size alone. Throws what read_npy would.
std::int64_t count_npy(const std::filesystem::path& path, Element element);

/// As parse_npy, and it must hold `count` of them. Errors name the file.
std::string read_npy(const std::filesystem::path& path, Element element, std::int64_t count);

}  // namespace autotune
