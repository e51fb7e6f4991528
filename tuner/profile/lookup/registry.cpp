// autotune::find: each folder is read once, and each kernel's tables are built once.
#include "profile/lookup/registry.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include <autotune/lookup.hpp>

#include "profile/lookup/build_choice.hpp"
#include "profile/lookup/tables.hpp"
#include "profile/lookup/tuned_bounds.hpp"
#include "profile/profile_folder.hpp"
#include "profile/profile_json.hpp"
#include "support/files.hpp"
#include "support/folders.hpp"
#include "support/text.hpp"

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

/// Launch sites that agree in all of this get the same answers from the same entries.
struct SiteKind {
  Reach reach;
  std::vector<int> architectures;
  bool relocatable;

  auto operator<=>(const SiteKind&) const = default;
};

/// If the program states its build, the calling file's flags are ignored: they may differ from the kernel's.
SiteKind kind_of(const detail::CallSite& site, bool is_build_stated) {
  const detail::DeviceBuild build = is_build_stated ? detail::DeviceBuild{} : site.device_build;
  const Reach reach = site.prepares ? Reach::prepared : Reach::plain;
  return {site.reads_params ? Reach::any : reach,
          {build.architectures.begin(), build.architectures.end()},
          build.relocatable};
}

struct Found {
  Found(const KernelQuery& query, const std::vector<StoredProfile>& entries, const SiteKind& site)
      : tables(query.name, entries.front().profile.rule, stated_baseline(query.build, entries), entries,
               site.reach),
        selector(tables.kernel(),
                 {{site.architectures.data(), site.architectures.size()}, site.relocatable}) {}

  Tables tables;
  detail::Selector selector;
};

struct Registry {
  std::mutex mutex;
  std::map<fs::path, ProfileFolder> folders;
  std::deque<Found> found;
  /// By the user's folder, whether that is the default one, the shipped folder, the name, the stated build,
  /// the calling file's name and its address, and the kind of launch site.
  std::map<std::tuple<fs::path, bool, fs::path, std::string, std::string, std::string, const void*, SiteKind>,
           const Found*>
      index;
  /// By the user's folder, the name, the stated build, the profile and build of each entry that was chosen,
  /// and the kind of launch site.
  std::map<
      std::tuple<fs::path, std::string, std::string, std::vector<std::pair<std::string, BuildKey>>, SiteKind>,
      const Found*>
      tables;
  SourceFiles sources;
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

[[noreturn]] void refuse_unknown(const std::string& name, const fs::path& folder,
                                 const std::vector<std::string>& names) {
  const std::string place = folder.empty() ? "" : "in " + folder.string() + ' ';
  if (const std::string built_in = std::string(built_in_prefix) + name;
      std::ranges::count(names, built_in) > 0) {
    throw BadInput(
        "no profile {}has a kernel '{}' of yours; tune it first, or for autotune's own kernel of that "
        "name, ask for '{}'",
        place, name, built_in);
  }
  throw BadInput("no profile {}has a kernel '{}'; tune it first, or {}", place, name,
                 names.empty() ? "set AUTOTUNE_PROFILES" : suggest(name, names));
}

}  // namespace

const detail::Selector& detail::find_selector(std::string_view name, std::string_view profiles,
                                              std::string_view installed, std::string_view build,
                                              const CallSite& site) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  const fs::path own = profile_folder(profiles);
  const fs::path& shipped = all.installed(installed);
  KernelQuery query{.name = std::string(name),
                    .build = stated_build(build, name),
                    .is_shared = profiles.empty() && environment("AUTOTUNE_PROFILES").empty()};
  const SiteKind kind = kind_of(site, !query.build.empty());
  const auto key = std::tuple(own, query.is_shared, shipped, query.name, query.build, std::string(site.file),
                              static_cast<const void*>(site.file), kind);
  if (const auto known = all.index.find(key); known != all.index.end()) return known->second->selector;

  if (std::error_code ignored; !profiles.empty() && !fs::is_directory(own, ignored)) {
    warn_on_stderr(fmt::format("{} is not a folder, so only the shipped profiles can answer for '{}'",
                               own.string(), name));
  }
  query.caller = site.is_script ? Caller{.folders = {site.file}} : Caller::of(site.file);
  const std::vector<StoredProfile> entries =
      limit_to_baseline_block(choose_entries(query, all.folder(own), all.folder(shipped), all.sources));
  if (entries.empty()) refuse_unknown(query.name, own, names_for_find(all.folder(own), all.folder(shipped)));

  // Callers that get the same entries share their tables, and AUTOTUNE_LOG explains each choice once.
  std::vector<std::pair<std::string, BuildKey>> builds;
  builds.reserve(entries.size());
  for (const StoredProfile& stored : entries) builds.emplace_back(stored.file, key_of(stored.profile));
  const Found*& found = all.tables[{own, query.name, query.build, builds, kind}];
  if (found == nullptr) found = &all.found.emplace_back(query, entries, kind);
  return (all.index[key] = found)->selector;
}

void forget_sources() {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  all.sources = {};
  all.index.clear();
}

void forget_profiles(const fs::path& folder) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  all.folders.erase(folder);
  const auto is_of_folder = [&](const auto& item) { return std::get<0>(item.first) == folder; };
  std::erase_if(all.index, is_of_folder);
  std::erase_if(all.tables, is_of_folder);
}

}  // namespace autotune
