#pragma once

#include <sys/types.h>

#include <functional>
#include <vector>

namespace autotune::test {

/// False for a process that has ended, even if nobody has waited for it yet.
bool is_running(pid_t pid);

/// Running or not.
std::vector<pid_t> children_of(pid_t parent);

/// Whether `condition` comes true, given far longer than it should need.
bool eventually(const std::function<bool()>& condition);

}  // namespace autotune::test
