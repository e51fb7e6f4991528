// Wraps CUPTI's profiling calls. Each takes one struct, and writes its results into it.
#pragma once

#include <cupti_result.h>

#include <string>
#include <string_view>
#include <vector>

#include "support/shared_library.hpp"

namespace autotune::device {

/// Says what the user can do about a profiling call that gave `result`. The text may be empty.
std::string_view profiling_advice(CUptiResult result);

class Cupti {
 public:
  /// Throws Unavailable if it is not installed.
  explicit Cupti(const std::vector<std::string>& library_dirs);

  /// Throws Unavailable, naming the function.
  template <class Function, class Params>
  Params call(const char* name, Params params) const {
    check(library_.get<Function>(name)(&params), name);
    return params;
  }

 private:
  void check(CUptiResult result, const char* name) const;

  SharedLibrary library_;
};

/// Returns false if `calls` throws Unavailable.
template <class Calls>
bool succeeds(Calls calls) try {
  calls();
  return true;
} catch (const Unavailable&) {
  return false;
}

}  // namespace autotune::device

/// Calls `function` with a `Params` of the designated fields, and returns the struct as the call left it.
#define AUTOTUNE_PROFILER(cupti, function, Params, ...) \
  (cupti).call<decltype(function)>(#function, Params{.structSize = Params##_STRUCT_SIZE, __VA_ARGS__})
