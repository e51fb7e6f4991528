// autotune::find: each folder is read once, and each kernel's tables are built once.
#include "lookup/registry.hpp"

#include <map>
#include <mutex>
#include <tuple>

#include <autotune/lookup.hpp>

#include "lookup/tables.hpp"
#include "model/text.hpp"
#include "store/profile_folder.hpp"
#include "system/folders.hpp"

namespace autotune {
namespace {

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

  const ProfileFolder& folder(const fs::path& path) {
    return folders.try_emplace(path, path, warn_on_stderr).first->second;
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
  const auto key = std::tuple(profile_folder(profiles), fs::path(installed), std::string(name));
  if (const auto known = all.index.find(key); known != all.index.end()) return known->second->selector;

  const auto& [own, shipped, kernel] = key;
  const std::vector<StoredEntry> entries =
      prefer_first({all.folder(own).entries(kernel), all.folder(shipped).entries(kernel)});
  if (entries.empty()) {
    std::vector<std::string> names = all.folder(own).names();
    std::ranges::copy(all.folder(shipped).names(), std::back_inserter(names));
    throw BadInput("no profile in {} has a kernel '{}'; tune it first, or {}", own.string(), kernel,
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
