// Writes trials as RFC 4180 CSV, one row each, that is safe to open in a spreadsheet. docs/formats.md lists
// the columns.
#pragma once

#include <span>
#include <string>

#include "profile/trials_file.hpp"

namespace autotune {

/// Lists every trial of every report, then every imported config. A report with no `timer` is marked untimed.
std::string format_csv(const TrialsFolder& trials);

/// Lists the configs that a replay tried, in its order.
std::string format_csv(const RecordedSpace& recorded, std::span<const RecordedConfig> tried);

}  // namespace autotune
