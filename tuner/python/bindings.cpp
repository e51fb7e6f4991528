// What the Python package calls through ctypes, besides autotune_lookup. That needs no build for each version
// of Python. No exception leaves these functions.
#include <autotune/lookup.h>

#include <string>

#include <autotune/lookup.hpp>

#include "profile/lookup/registry.hpp"
#include "support/folders.hpp"

/// As autotune::find, for a script in `folder`. If that fails, it returns null, and points `error` to a
/// message that lasts until this thread's next call.
extern "C" const autotune_kernel* autotune_python_find(const char* name, const char* profiles,
                                                       const char* installed, const char* build,
                                                       const char* folder, const char** error) try {
  return reinterpret_cast<const autotune_kernel*>(&autotune::detail::find_selector(
      name, profiles, installed, build, {.file = folder, .is_script = true}));
} catch (const std::exception& failure) {
  thread_local std::string message;
  message = failure.what();
  *error = message.c_str();
  return nullptr;
}

/// Makes the next find read that profile folder, and all sources, again. Returns 0, or -1 on failure.
extern "C" int autotune_python_forget(const char* profiles) try {
  autotune::forget_profiles(autotune::profile_folder(profiles));
  autotune::forget_sources();
  return 0;
} catch (const std::exception&) {
  return -1;
}
