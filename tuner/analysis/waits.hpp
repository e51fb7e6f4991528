// Looks in a function's PTX for signs that it waits for threads of other blocks or other kernels.
#pragma once

#include <string_view>

namespace autotune::analysis {

/// Whether the code has a fence, a sleep, a load that can see other threads' writes, or an atomic whose
/// result it reads.
bool may_wait_in(std::string_view body);

/// Whether the code branches back to an earlier label, or through a table.
bool has_loop(std::string_view body);

}  // namespace autotune::analysis
