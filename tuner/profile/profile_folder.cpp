#include "profile/profile_folder.hpp"

#include <unistd.h>

#include <algorithm>

#include "profile/profile_json.hpp"
#include "profile/timestamp.hpp"
#include "support/hash.hpp"
#include "support/json_text.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Checks all of a profile but its entries, and returns its GPU.
GpuModel read_head(const Json& document, const std::string& origin) {
  const Field root(document, origin);
  (void)root.at("format_version");
  require_version(document, origin, profile_format_version);
  (void)root.at("kernels").find({});
  return read_gpu(root.at("gpu"));
}

/// This is separate from read_head, so that a save does not lose every entry because of one stray key.
void refuse_stray_keys(const Json& document, const std::string& origin) {
  Field(document, origin).allow({"$schema", "format_version", "gpu", "kernels"});
}

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

Builds read_kernel_builds(const Json& json, const std::string& file, const std::string& name,
                          const std::function<void(const BadInput&)>& on_damage) {
  return read_builds(Field(json, fmt::format("{}: the entry '{:.200}'", file, name)), folder_of(file),
                     on_damage);
}

/// "nvidia-h200-sm90-132.json", unless the folder has this GPU's profile under another name.
fs::path profile_path(const fs::path& folder, const GpuModel& gpu) {
  std::string slug;
  for (const char c : lower_case(gpu.name).substr(0, 100)) {
    if (is_identifier_char(c)) {
      slug += c;
    } else if (!slug.empty() && slug.back() != '-') {
      slug += '-';
    }
  }
  const std::string stem = fmt::format("{}-sm{}-{}", slug, gpu.compute_capability, gpu.sm_count);
  fs::path usual = folder / (stem + ".json");
  std::vector<fs::path> files = list_files(folder, ".json");
  std::ranges::stable_partition(files, [&](const fs::path& file) { return file == usual; });
  for (const fs::path& file : files) {
    try {
      if (read_head(read_json(file, max_profile_bytes), file) == gpu) return file;
      if (file == usual) usual = folder / fmt::format("{}-{}.json", stem, hash(gpu.name));
    } catch (const BadInput&) {
      if (file == usual) break;
    }
  }
  return usual;
}

void keep_aside(const fs::path& path, const std::string& text, const char* damage, const Warn& warn) {
  const std::string copy = fmt::format("{}.damaged-{}", path.string(), hash(text));
  replace_file(copy, text, Durability::synced);
  warn(fmt::format("{}; the damaged profile is kept as {}", damage, copy));
}

std::string format_profile(const GpuModel& gpu, std::map<std::string, Json> kernels) {
  Json document{{"format_version", profile_format_version}, {"gpu", json_of(gpu)}};
  document["kernels"] =
      Json::object_t(std::move_iterator(kernels.begin()), std::move_iterator(kernels.end()));
  return format_json(document);
}

/// Writes `text`, edited, to `path`. What is damaged is left out, unless `on_damage` throws.
void rewrite(const fs::path& path, const std::string& text, const GpuModel& gpu, const Edits& edits,
             const FileLock* held, const std::function<void(const BadInput&)>& on_damage) {
  std::map<std::string, Json> kernels;
  try {
    Json document = parse_json(text, path);
    if (const GpuModel owner = read_head(document, path); !(owner == gpu))
      throw BadInput("{} is the profile of another GPU, {}", path.string(), owner.name);
    for (auto& [name, json] : document["kernels"].get_ref<Json::object_t&>()) kernels[name] = std::move(json);
    refuse_stray_keys(document, path);
  } catch (const NewerFormat&) {
    throw;
  } catch (const BadInput& error) {
    on_damage(error);
  }
  std::size_t most_sizes = 0;
  for (const auto& [name, edit] : edits) {
    Builds builds;
    if (kernels.contains(name)) builds = read_kernel_builds(kernels[name], path, name, on_damage);
    edit(builds);
    for (const KernelProfile& entry : builds) most_sizes = std::max(most_sizes, entry.sizes.size());
    if (builds.empty()) {
      kernels.erase(name);
    } else {
      kernels[name] = json_of(builds, folder_of(path));
    }
  }
  // A profile that readers would reject must not replace one that they accept.
  const std::string edited = format_profile(gpu, std::move(kernels));
  try {
    if (most_sizes > Field::max_items)
      throw BadInput("a kernel has more than the limit of {} sizes", Field::max_items);
    require_within_limits(edited, "it", max_profile_bytes);
  } catch (const BadInput& error) {
    throw BadInput(
        "{} is unchanged, since with these results {}; drop old builds with `autotune prune --keep 1`, or "
        "use another profile folder",
        path.string(), error.what());
  }
  replace_file(path, edited, Durability::synced, held);
}

}  // namespace

ProfileFolder::ProfileFolder(const fs::path& folder, Warn warn) : warn_(std::move(warn)) {
  for (const fs::path& path : list_files(folder, ".json")) {
    try {
      Json document = read_json(path, max_profile_bytes);
      if (document.contains("kernel") || document.contains("shard") ||
          path.filename() == "compile_commands.json")
        continue;  // It is some other JSON file, such as a spec.
      GpuModel gpu = read_head(document, path);
      refuse_stray_keys(document, path);
      const File& file = files_.emplace_back(File{path, std::move(gpu), std::move(document)});
      for (const auto& [name, entry] : file.document["kernels"].get_ref<const Json::object_t&>()) {
        kernels_.emplace(name, std::pair(&file, &entry));
      }
    } catch (const BadInput& error) {
      warn_(fmt::format("{}; this profile is not used", error.what()));
    }
  }
}

std::vector<std::string> ProfileFolder::names() const {
  std::vector<std::string> names;
  for (const auto& [name, place] : kernels_) {
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return names;
}

std::vector<StoredProfile> ProfileFolder::entries(const std::string& name) const {
  std::vector<StoredProfile> found;
  for (auto [kernel, end] = kernels_.equal_range(name); kernel != end; ++kernel) {
    const auto [file, json] = kernel->second;
    const auto skip = [&](const BadInput& error) {
      warn_(fmt::format("{}; this entry is not used", error.what()));
    };
    for (KernelProfile& entry : read_kernel_builds(*json, file->path, name, skip))
      found.push_back({file->gpu, std::move(entry), file->path});
  }
  return found;
}

Profile read_profile(const Json& document, const std::string& origin) {
  Profile profile{read_head(document, origin), {}};
  refuse_stray_keys(document, origin);
  for (const auto& [name, entry] : document["kernels"].get_ref<const Json::object_t&>())
    profile.kernels[name] =
        read_kernel_builds(entry, origin, name, [](const BadInput& error) { throw error; });
  return profile;
}

FileLock lock_folder(const fs::path& folder) {
  if (folder.empty())
    throw BadInput("there is no home folder to keep profiles in; pass --profiles or set AUTOTUNE_PROFILES");
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK | X_OK) != 0) {
    throw BadInput(
        "cannot write profiles to {}: {}; pass --profiles or set AUTOTUNE_PROFILES to a writable folder",
        folder.string(), error ? error.message() : error_text());
  }
  return FileLock(folder / ".lock");
}

void require_writable(const fs::path& folder, const GpuModel& gpu) {
  const FileLock lock = lock_folder(folder);
  const fs::path path = profile_path(folder, gpu);
  if (!fs::exists(path)) return;
  const std::string text = read_file(path, max_profile_bytes);
  try {
    (void)read_head(parse_json(text, path), path);
  } catch (const NewerFormat&) {
    throw;
  } catch (const BadInput&) {
    return;  // A save will move the damaged file aside.
  }
}

fs::path save_kernel_profile(const fs::path& folder, const GpuModel& gpu, const std::string& name,
                             const KernelProfile& entry, const Warn& warn) {
  const auto add = [&](Builds& builds) {
    auto own = find_build(builds, entry);
    if (own == builds.end()) own = builds.emplace(own);
    merge(*own, dated(entry));
    std::rotate(builds.begin(), own, own + 1);
  };
  return edit_profile(folder, gpu, {{name, add}}, warn);
}

fs::path edit_profile(const fs::path& folder, const GpuModel& gpu, const Edits& edits, const Warn& warn) {
  const FileLock lock = lock_folder(folder);
  fs::path path = profile_path(folder, gpu);
  const std::string text = fs::exists(path) ? read_file(path, max_profile_bytes) : format_profile(gpu, {});
  rewrite(path, text, gpu, edits, &lock,
          [&](const BadInput& error) { keep_aside(path, text, error.what(), warn); });
  if (std::error_code gone; fs::file_size(path, gone) > max_profile_bytes / 4 * 3 && !gone) {
    warn(fmt::format("{} is nearly at the limit of {}; drop old builds with `autotune prune --keep 1`",
                     path.string(), format_bytes(max_profile_bytes)));
  }
  return path;
}

void edit_profile_file(const fs::path& file, const GpuModel& gpu, const Edits& edits) {
  std::error_code ignored;
  // This takes the whole folder's lock, since a tuner may be saving to the same file.
  std::optional<FileLock> lock;
  if (!fs::is_other(file, ignored)) {
    const fs::path folder = folder_of(fs::weakly_canonical(file, ignored));
    fs::create_directories(folder, ignored);
    if (access(folder.c_str(), W_OK | X_OK) != 0)
      throw BadInput("cannot write {}: {}; name a file in a writable folder", file.string(), error_text());
    lock.emplace(folder / ".lock");
  }
  const std::string text = fs::exists(file, ignored) ? read_file(file, max_profile_bytes) : "";
  rewrite(file, text.empty() ? format_profile(gpu, {}) : text, gpu, edits, lock ? &*lock : nullptr,
          [](const BadInput& error) {
            throw BadInput("{}; write to a new file, or to a sound profile of the same GPU", error.what());
          });
}

}  // namespace autotune
