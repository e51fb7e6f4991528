// A capture's folder: `capture.json` describes it, and `data/` has its code and its memory. docs/formats.md
// has the format.
#pragma once

#include <filesystem>
#include <vector>

#include "capture/capture.hpp"
#include "support/field.hpp"

namespace autotune {

inline constexpr int capture_format_version = 1;

Json json_of(const Capture& capture);

/// Throws BadInput. Every index in the result is valid, and no hash names a file outside the folder.
Capture parse_capture(const Json& document, const std::string& origin);

/// Reads a description whose data lies beside it. Throws BadInput.
Capture read_capture(const std::filesystem::path& file);

/// Reads the capture in a folder, or else those in its subfolders, and checks every byte of their data.
/// Throws BadInput, naming the file, if one is missing or damaged.
std::vector<Capture> open_captures(const std::filesystem::path& folder);

/// Writes `capture.json` into the folder that has the capture's data. Throws BadInput.
void write_description(const Capture& capture, const std::filesystem::path& folder);

/// Makes the capture a folder of its own in `parent`, which only its owner can read, and returns that. The
/// folder appears whole or not at all. It replaces a capture of the same kernel, and nothing else. Throws
/// BadInput.
std::filesystem::path save_capture(const Capture& capture, const std::filesystem::path& parent);

/// Bytes as two hexadecimal digits each, and back. The reader throws BadInput.
std::string to_hex(std::string_view bytes);
std::string read_hex(const Field& field);

}  // namespace autotune
