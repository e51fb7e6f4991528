#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/trial.hpp"
#include "support/descriptor.hpp"

namespace autotune {

/// What became of each trial, a line each, written as it happens. It only ever saves time: a damaged line is
/// skipped, and a file that cannot be written is no error.
class Journal {
 public:
  /// Remembers nothing.
  Journal() = default;
  /// The journal of `conditions`, which is all that the outcomes depend on but their keys.
  Journal(const std::filesystem::path& folder, const std::string& conditions, bool start_afresh);

  /// As of the start of this run.
  [[nodiscard]] std::optional<Outcome> find(const std::string& key) const;
  /// The last outcome of a key is the one that counts.
  void record(const std::string& key, const Outcome& outcome) const;

 private:
  std::unordered_map<std::string, Outcome> outcomes_;
  Descriptor file_;
};

}  // namespace autotune
