// autotune::find: each folder is read once, and each kernel's tables are built once.
#include "lookup/registry.hpp"

#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include <autotune/lookup.hpp>

#include "lookup/tables.hpp"
#include "model/text.hpp"
#include "store/profile_folder.hpp"
#include "system/files.hpp"
#include "system/folders.hpp"

namespace autotune {
namespace {

/// `compiled` is where the shipped profiles were when the program was built. After a relative -I it is
/// relative to the folder that the compiler ran in, for which the program's own is the best guess. If they
/// have moved, those of the `autotune` on PATH serve.
fs::path installed_folder(const fs::path& compiled) {
  if (compiled.empty()) return {};
  std::error_code ignored;
  std::vector<fs::path> candidates{fs::read_symlink("/proc/self/exe", ignored).parent_path() / compiled};
  for (const fs::path folder : split(environment("PATH"), ':')) {
    if (folder.is_absolute() && is_file(folder / "autotune"))
      candidates.push_back(Installation::of(folder / "autotune").profiles());
  }
  for (const fs::path& candidate : candidates) {
    if (fs::path real = fs::weakly_canonical(candidate, ignored); fs::is_directory(real, ignored))
      return real;
  }
  return {};
}

struct Found {
  Found(const std::string& name, const std::vector<StoredEntry>& entries)
      : tables(name, entries.front().entry.rule, entries.front().entry.baseline.setting, entries,
               Reach::plain),
        selector(tables.kernel()) {}

  Tables tables;
  detail::Selector selector;
};

struct Registry {
  std::mutex mutex;
  std::map<fs::path, ProfileFolder> folders;
  std::deque<Found> found;
  std::map<std::tuple<fs::path, fs::path, std::string>, const Found*> index;
  std::map<fs::path, fs::path> installed_folders;
  std::set<std::string> warnings;

  const ProfileFolder& folder(const fs::path& path) {
    const auto warn_once = [this](const std::string& text) {
      if (warnings.insert(text).second) warn_on_stderr(text);
    };
    return folders.try_emplace(path, path, warn_once).first->second;
  }

  const fs::path& installed(const fs::path& compiled) {
    const auto [place, is_new] = installed_folders.try_emplace(compiled);
    if (is_new) place->second = installed_folder(compiled);
    return place->second;
  }
};

Registry& registry() {
  static Registry& instance = *new Registry;  // never destroyed: static destructors may still look up
  return instance;
}

}  // namespace

const detail::Selector& detail::find_selector(std::string_view name, std::string_view profiles,
                                              std::string_view installed) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  const auto key = std::tuple(profile_folder(profiles), all.installed(installed), std::string(name));
  if (const auto known = all.index.find(key); known != all.index.end()) return known->second->selector;

  const auto& [own, shipped, kernel] = key;
  if (std::error_code ignored; !profiles.empty() && !fs::is_directory(own, ignored)) {
    warn_on_stderr(fmt::format("{} is not a folder, so only the shipped profiles can answer for '{}'",
                               own.string(), kernel));
  }
  const std::vector<StoredEntry> entries =
      prefer_first({all.folder(own).entries(kernel), all.folder(shipped).entries(kernel)});
  if (entries.empty()) {
    std::vector<std::string> names = all.folder(own).names();
    std::ranges::copy(all.folder(shipped).names(), std::back_inserter(names));
    throw BadInput("no profile {}has a kernel '{}'; tune it first, or {}",
                   own.empty() ? "" : "in " + own.string() + ' ', kernel,
                   names.empty() ? "set AUTOTUNE_PROFILES" : suggest(kernel, names));
  }
  return (all.index[key] = &all.found.emplace_back(kernel, entries))->selector;
}

void forget_profiles(const fs::path& folder) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  all.folders.erase(folder);
  std::erase_if(all.index, [&](const auto& item) { return std::get<0>(item.first) == folder; });
}

}  // namespace autotune
