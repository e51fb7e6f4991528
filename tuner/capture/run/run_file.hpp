// The results of `autotune run`: one file a command, in runs/ of the profile folder. docs/formats.md has the
// format.
#pragma once

#include <filesystem>
#include <vector>

#include "capture/run/observed.hpp"
#include "support/errors.hpp"
#include "support/field.hpp"

namespace autotune {

inline constexpr int run_format_version = 1;

Json json_of(const Observation& observation);
/// A result without its trials.
Json advice_json(const Retuning& tuning);
Observation read_observation(const Field& root);
/// Throws BadInput, or NewerFormat.
Observation read_run(const std::filesystem::path& file);

/// Where the result of `command` goes.
std::filesystem::path run_file(const std::filesystem::path& profile_folder,
                               const std::vector<std::string>& command);

/// Every stored run. A damaged one gives a warning and is left out.
std::vector<Observation> stored_runs(const std::filesystem::path& profile_folder, const Warn& warn);

}  // namespace autotune
