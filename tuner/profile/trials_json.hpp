// The contents of a trials file, to and from JSON.
#pragma once

#include "support/field.hpp"
#include "profile/trials_file.hpp"

namespace autotune {

/// One trial a line, so that grep and diff work.
std::string format_trials(const StoredTrials& stored);
std::string format_trials(const ImportedTrials& imported);

/// Unlike read_dims, it takes a grid, and what no GPU can launch: such configs are trials too.
Dims read_any_dims(const Field& field);

StoredTrials read_measured_trials(const Field& root);
ImportedTrials read_imported_trials(const Field& root);

}  // namespace autotune
