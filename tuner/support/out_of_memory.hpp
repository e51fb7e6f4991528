#pragma once

#include <cstddef>
#include <iosfwd>

namespace autotune {

/// Makes a failed allocation, in any thread, end the process by exit_out_of_memory. Throwing std::bad_alloc
/// is not enough: a JSON document allocates as it is destroyed, so unwinding past one aborts.
void exit_when_memory_runs_out();

/// Calls exit_out_of_memory if next to no memory is left. It explains failures that do not name their cause,
/// such as a thread that cannot start or a library that cannot be loaded.
void exit_if_memory_is_short();

/// Says that memory has run out, ends the helpers and exits with status 2. It allocates nothing.
[[noreturn]] void exit_out_of_memory();

/// Reads MemAvailable from the text of /proc/meminfo. Unlike the free memory, that counts the caches which
/// the system would give up. It is 0 if the text lacks it.
std::size_t available_host_bytes(std::istream& meminfo);

}  // namespace autotune
