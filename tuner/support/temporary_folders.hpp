#pragma once

namespace autotune {

/// Removes every TemporaryFolder of this process. For a signal handler that is about to end it.
void remove_temporary_folders();

}  // namespace autotune
