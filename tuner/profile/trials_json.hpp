// The contents of a trials file, to and from JSON.
#pragma once

#include "profile/trials_file.hpp"
#include "support/field.hpp"

namespace autotune {

/// One trial a line, so that grep and diff work.
std::string format_trials(const StoredTrials& stored);
std::string format_trials(const ImportedTrials& imported);

/// Unlike read_dims, this accepts a grid, and a block that no GPU can launch, since failed trials have those.
Dims read_any_dims(const Field& field);

StoredTrials read_measured_trials(const Field& root);
ImportedTrials read_imported_trials(const Field& root);

}  // namespace autotune
