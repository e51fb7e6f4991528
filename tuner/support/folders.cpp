#include "support/folders.hpp"

#include <cstdlib>

namespace autotune {
namespace {

fs::path xdg_folder(const char* variable, const char* under_home) {
  // The XDG specification says to ignore a relative path.
  if (const fs::path folder = environment(variable); folder.is_absolute()) return folder / "autotune";
  const fs::path home = environment("HOME");
  return home.is_absolute() ? home / under_home / "autotune" : fs::path();
}

}  // namespace

std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

fs::path profile_folder(const fs::path& given) {
  const fs::path chosen = given.empty() ? fs::path(environment("AUTOTUNE_PROFILES")) : given;
  if (!chosen.empty()) return fs::absolute(chosen);
  return data_folder("profiles");
}

fs::path data_folder(const std::string& name) {
  const fs::path data = xdg_folder("XDG_DATA_HOME", ".local/share");
  return data.empty() ? data : data / name;
}

fs::path cache_folder(const std::string& name) {
  const fs::path cache = xdg_folder("XDG_CACHE_HOME", ".cache");
  return cache.empty() ? cache : cache / name;
}

Installation Installation::of(const fs::path& program) {
  const fs::path real = fs::canonical(program);
  const fs::path folder = real.parent_path();
  std::error_code ignored;
  return {real, fs::exists(folder / "share/autotune", ignored) ? folder : folder.parent_path()};
}

}  // namespace autotune
