// Looks up launch configurations in the JSON profiles at run time. Link autotune::lookup.
//
//     static const autotune::Lookup tuned_scale = autotune::find("scale");
//     const autotune::Config config = tuned_scale(n);
//     if (!config.empty()) scale<<<config.grid, config.block, config.shared_bytes>>>(data, factor, n);
#pragma once

#include <autotune/build_ids.h>

#include <string_view>

#include <autotune/config.hpp>
#include <autotune/detail/selector.hpp>
#include <autotune/error.hpp>

// The CMake target says where the shipped profiles are. Otherwise they are found from this header's path.
#ifndef AUTOTUNE_INSTALLED_PROFILES
#define AUTOTUNE_INSTALLED_PROFILES __FILE__ "/../../../share/autotune/profiles"
#endif

namespace autotune {

namespace detail {
/// Describes the code that calls `find`.
struct CallSite {
  const char* file = "";
  DeviceBuild device_build;
  bool prepares = false;      // It sets the carveout, and opts in to large shared memory.
  bool reads_params = false;  // It launches the function that a config's parameters name.
  bool is_script = false;     // `file` is then its folder, and no binary holds the kernel.
};

const Selector& find_selector(std::string_view name, std::string_view profiles, std::string_view installed,
                              std::string_view build, const CallSite& site);
}  // namespace detail

/// Holds one kernel's tuned configs. It is cheap to copy, valid until the process ends, and thread-safe.
class Lookup {
 public:
  explicit Lookup(const detail::Selector& selector) : selector_(&selector) {}

  /// Returns the launch for these sizes, one for each of the spec's axes. Takes no lock and allocates
  /// nothing. Throws Error for a wrong number of sizes, a negative size, a size that even the baseline cannot
  /// launch, or a device that does not exist.
  template <class... Sizes>
  [[gnu::always_inline]] Config operator()(Sizes... sizes) const {
    return (*selector_)(device_, sizes...);
  }

  /// Returns a Lookup for `device`, which does not ask CUDA for the current device. Never throws.
  [[nodiscard]] Lookup on(int device) const {
    Lookup lookup = *this;
    lookup.device_ = device;
    return lookup;
  }

 private:
  const detail::Selector* selector_;
  int device_ = detail::current_device;
};

/// Finds a kernel in the folder `profiles` (by default $AUTOTUNE_PROFILES, else
/// $XDG_DATA_HOME/autotune/profiles), then among the installed ones. Each folder is read once. A built-in
/// kernel is named as "builtin::saxpy".
///
/// If the program states the id of its `build`, only that build answers. Otherwise the sources around the
/// calling file and the program tell which entry is meant. Throws Error if no profile knows the name, if the
/// kernel has changed since it was tuned or is another project's, or if nothing tells several builds apart.
inline Lookup find(std::string_view name, std::string_view profiles = {},
                   std::string_view build = AUTOTUNE_BUILD_IDS, const char* calling_file = __builtin_FILE(),
                   detail::DeviceBuild device_build = AUTOTUNE_BUILT_FOR::build()) {
  return Lookup(detail::find_selector(name, profiles, AUTOTUNE_INSTALLED_PROFILES, build,
                                      {calling_file, device_build}));
}

}  // namespace autotune
