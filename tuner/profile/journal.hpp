#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/trial.hpp"
#include "support/descriptor.hpp"

namespace autotune {

/// Lets an interrupted run resume. It appends each trial's outcome to a file as soon as that is known. Call
/// `find` before running a trial, and `record` afterwards.
///
/// It only saves time, so a damaged line is skipped, and a file that cannot be written is no error.
class Journal {
 public:
  /// Makes a journal that stores nothing.
  Journal() = default;
  /// Opens the journal for `conditions`, which must hold all that the outcomes depend on besides their keys.
  Journal(const std::filesystem::path& folder, const std::string& conditions, bool start_afresh);

  /// Finds only the outcomes that were recorded before this journal was opened.
  [[nodiscard]] std::optional<Outcome> find(const std::string& key) const;
  /// If a key is recorded several times, its last outcome counts.
  void record(const std::string& key, const Outcome& outcome) const;

 private:
  std::unordered_map<std::string, Outcome> outcomes_;
  Descriptor file_;
};

}  // namespace autotune
