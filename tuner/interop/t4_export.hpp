// Writes stored trials as T4 results, which read_recorded_space reads back.
#pragma once

#include "profile/trials_file.hpp"
#include "support/json.hpp"

namespace autotune {

/// Leaves out a trial that neither failed nor was timed: T4 has no word for it.
Json t4_results(const StoredTrials& trials);

/// The document, and each result in it, says that autotune did not verify it.
Json t4_results(const ImportedTrials& trials);

}  // namespace autotune
