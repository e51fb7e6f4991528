#pragma once

#include <dlfcn.h>

namespace autotune::test {

/// Whether this program runs under AddressSanitizer or ThreadSanitizer. The test's own code may not be
/// instrumented.
inline const bool sanitized = dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr;

}  // namespace autotune::test
