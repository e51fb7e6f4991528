// The readers for each format of recorded space. Failures throw BadInput, or an error of the JSON library.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "interop/recorded_file.hpp"

namespace autotune {

/// A file's configs, as they stand in its document.
struct RecordedEntries {
  struct Entry {
    const nlohmann::json* config;  // an object with at least the parameters
    Record record;
  };

  std::vector<std::string> parameters;
  std::vector<Entry> entries;
};

/// Turns what Python writes into strict JSON. NaN and the infinities become null, and a cache whose tuning
/// was interrupted is closed after its last whole entry.
std::string to_strict_json(std::string_view text);

RecordedEntries kernel_tuner_entries(const nlohmann::json& document);
RecordedEntries t4_entries(const nlohmann::json& document);

}  // namespace autotune
