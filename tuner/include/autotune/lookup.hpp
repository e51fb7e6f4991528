// Launch configurations from the JSON profiles, at run time. Link autotune::lookup.
#pragma once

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
const Selector& find_selector(std::string_view name, std::string_view profiles, std::string_view installed);
}

/// One kernel's winners. Cheap to copy, valid until the process ends, and safe to call from any thread.
class Lookup {
 public:
  explicit Lookup(const detail::Selector& selector) : selector_(&selector) {}

  /// The launch for these sizes, one for each of the spec's axes. Takes no lock and allocates nothing.
  /// Throws Error for a negative size, or one that even the baseline cannot launch.
  template <class... Sizes>
  [[gnu::always_inline]] Config operator()(Sizes... sizes) const {
    return (*selector_)(device_, sizes...);
  }

  /// Skips asking for the current device.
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
/// $XDG_DATA_HOME/autotune/profiles), then among the installed ones. Each folder is read once.
/// Throws Error if no profile knows the name. It cannot tell whether a profile is stale.
inline Lookup find(std::string_view name, std::string_view profiles = {}) {
  return Lookup(detail::find_selector(name, profiles, AUTOTUNE_INSTALLED_PROFILES));
}

}  // namespace autotune
