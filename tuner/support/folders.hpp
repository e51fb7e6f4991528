// Where autotune keeps things. None of it depends on the working directory.
#pragma once

#include <filesystem>
#include <string>

namespace autotune {

namespace fs = std::filesystem;

/// Empty if the variable is not set.
std::string environment(const char* variable);

/// `given`, else $AUTOTUNE_PROFILES, else $XDG_DATA_HOME/autotune/profiles. Empty if there is no home.
fs::path profile_folder(const fs::path& given);

/// $XDG_DATA_HOME/autotune/`name`. Empty if there is no home.
fs::path data_folder(const std::string& name);

/// $XDG_CACHE_HOME/autotune/`name`. Empty if there is no home.
fs::path cache_folder(const std::string& name);

/// The files that come with the `autotune` program.
struct Installation {
  fs::path program;
  fs::path prefix;  // of share/autotune and include/autotune

  /// Finds the installation of the executable `program`, which may also be in its build folder.
  static Installation of(const fs::path& program);

  [[nodiscard]] fs::path kernels() const { return prefix / "share/autotune/kernels"; }
  [[nodiscard]] fs::path profiles() const { return prefix / "share/autotune/profiles"; }
  [[nodiscard]] fs::path headers() const { return prefix / "include"; }
};

}  // namespace autotune
