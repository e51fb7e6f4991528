#pragma once

namespace autotune {

/// Removes every TemporaryFolder of this process. Call it just before the process is ended at once.
void remove_temporary_folders();

}  // namespace autotune
