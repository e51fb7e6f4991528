#include "helpers/scratch.hpp"

#include <cstdlib>

namespace autotune::test {
namespace {

void assign(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name.c_str(), value->c_str(), 1);
  } else {
    unsetenv(name.c_str());
  }
}

}  // namespace

Scratch::Scratch() {
  fs::create_directory(folder() / "home");
  set_environment("HOME", folder() / "home");
  set_environment("XDG_CACHE_HOME", folder() / "home/.cache");
  set_environment("XDG_CONFIG_HOME", folder() / "home/.config");
  set_environment("XDG_DATA_HOME", folder() / "home/.local/share");
  set_environment("XDG_STATE_HOME", folder() / "home/.local/state");
  set_environment("AUTOTUNE_PROFILES", profiles());
}

Scratch::~Scratch() {
  for (const auto& [name, value] : original_) assign(name, value);
}

fs::path Scratch::write(const fs::path& name, std::string_view text) const {
  replace_file(folder() / name, text);
  return folder() / name;
}

void Scratch::set_environment(const std::string& name, const std::optional<std::string>& value) {
  const char* now = std::getenv(name.c_str());
  original_.try_emplace(name, now != nullptr ? std::optional<std::string>(now) : std::nullopt);
  assign(name, value);
}

}  // namespace autotune::test
