#include "profile/lookup/source_check.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "profile/lookup/binary.hpp"
#include "profile/lookup/origin.hpp"
#include "profile/timestamp.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// `folder` and those above it, as far as the top of its checkout.
std::vector<fs::path> folders_above(fs::path folder) {
  std::vector<fs::path> folders{folder};
  for (std::error_code ignored; folder.has_relative_path() && !fs::exists(folder / ".git", ignored);)
    folders.push_back(folder = folder.parent_path());
  return folders;
}

class SourceChecker {
 public:
  SourceChecker(const std::string& name, const KernelProfile& entry, const Caller& caller, SourceFiles& files)
      : entry_(entry),
        origin_(entry.origin),
        // With no paths on record, a file's name is its path from the source's folder, if it is there at all.
        hashes_(origin_.source.empty() ? entry.build.files : origin_.files),
        kernel_(origin_.kernel.empty() ? split(name, '.').front() : unqualified_name(origin_.kernel)),
        caller_(caller),
        files_(files) {}

  SourceCheck check(bool is_shared) {
    if (entry_.is_in_process() && origin_.source.empty()) return {};
    if (auto found = entry_.is_in_process() ? in_own_binary() : in_includes()) return *found;
    if (auto found = in_folders()) return *found;
    const fs::path source = tuned_source(origin_);
    if (!is_file(source)) return {};
    if (!is_shared) return compare(source, SourceCheck::far);
    return {Verdict::other, SourceCheck::far, source,
            fmt::format("it is of {}, in another project", source.string())};
  }

 private:
  using Verdict = SourceCheck::Verdict;
  using File = SourceFiles::File;

  std::optional<SourceCheck> in_own_binary() {
    if (caller_.binary.empty() || !is_recorded(files_.device_code(caller_.binary))) return std::nullopt;
    return SourceCheck{Verdict::same, SourceCheck::included, caller_.binary};
  }

  /// What the calling file includes is certain to be in the program.
  std::optional<SourceCheck> in_includes() {
    const std::vector<const File*>& included = files_.with_includes(caller_.source);
    if (const auto own = hashes_.find(fs::path(origin_.source).filename()); own != hashes_.end()) {
      const auto source = std::ranges::find(included, own->second, &File::hash);
      if (source != included.end()) return compare((*source)->path, SourceCheck::included);
    }
    return other_definition(included, SourceCheck::included);
  }

  /// Finds the program's own copy of the project, wherever that has moved.
  std::optional<SourceCheck> in_folders() {
    int distance = SourceCheck::in_folders;
    for (const fs::path& start : caller_.folders) {
      for (const fs::path& folder : folders_above(start)) {
        if (const fs::path source = source_in(folder, folder == start); !source.empty())
          return compare(source, distance);
        if (folder == start && !entry_.is_in_process()) {
          if (auto other = other_definition(files_.cuda_files_in(folder), distance)) return other;
        }
        ++distance;
      }
    }
    return std::nullopt;
  }

  /// The verdict if some of `files` define a kernel of this name, and none of those is what was tuned.
  [[nodiscard]] std::optional<SourceCheck> other_definition(const std::vector<const File*>& files,
                                                            int distance) const {
    // Format 1 has one hash for all the files of a large folder, and the definition may be among them.
    if (std::ranges::any_of(hashes_, [](const auto& file) { return file.first.ends_with('*'); }))
      return std::nullopt;
    const File* definition = nullptr;
    for (const File* file : files) {
      if (!file->kernels.contains(kernel_)) continue;
      if (is_recorded(file->hash)) return std::nullopt;
      definition = file;
    }
    if (definition == nullptr) return std::nullopt;
    return SourceCheck{Verdict::other, distance, definition->path,
                       fmt::format("the program's {} is in {}, which has changed or was never tuned", kernel_,
                                   definition->path.string())};
  }

  /// The file in `folder` that stands for the entry's source, or nothing. One that only has the same name, as
  /// any main.cu may, does not.
  fs::path source_in(const fs::path& folder, bool is_beside_caller) {
    if (origin_.source.empty()) {
      for (const auto& [name, hash] : hashes_) {
        if (name.find('/') == std::string::npos && names_kernel(folder / name)) return folder / name;
      }
      return {};
    }
    fs::path source = folder / origin_.source;
    if (entry_.is_in_process()) return is_file(source) ? source : fs::path();
    const auto is_there = [&](const auto& file) {
      return hash_of(source.parent_path() / file.first) == file.second;
    };
    if (is_file(source) && (names_kernel(source) || std::ranges::any_of(hashes_, is_there))) return source;
    source = folder / source.filename();
    return is_beside_caller && names_kernel(source) ? source : fs::path();
  }

  SourceCheck compare(const fs::path& given, int distance) {
    std::error_code ignored;
    SourceCheck check{Verdict::same, distance, fs::weakly_canonical(given, ignored)};
    for (const auto& [name, hash] : hashes_) {
      const bool is_source = name == fs::path(origin_.source).filename();
      const fs::path file = is_source ? check.source : check.source.parent_path() / name;
      const std::string now = hash_of(file);
      if (now.empty()) continue;
      check.modified = std::max(check.modified, time_modified(file));
      if (now == hash) continue;
      check.verdict = Verdict::changed;
      check.reason =
          fmt::format("{}{} has changed since it was tuned", entry_.is_in_process() ? "a kernel of " : "",
                      file.lexically_normal().string());
      break;
    }
    return check;
  }

  /// Empty if there is no such file.
  std::string hash_of(const fs::path& path) {
    if (entry_.is_in_process()) return is_file(path) ? files_.device_code(path) : "";
    const File* file = files_.read(path);
    return file != nullptr ? file->hash : "";
  }

  bool names_kernel(const fs::path& path) {
    const File* file = files_.read(path);
    return file != nullptr && mentions(file->text, kernel_);
  }

  [[nodiscard]] bool is_recorded(const std::string& hash) const {
    const auto has_it = [&](const auto& file) { return file.second == hash; };
    return std::ranges::any_of(hashes_, has_it) || std::ranges::any_of(entry_.build.files, has_it);
  }

  const KernelProfile& entry_;
  const Origin& origin_;
  const std::map<std::string, std::string>& hashes_;
  std::string kernel_;
  const Caller& caller_;
  SourceFiles& files_;
};

}  // namespace

Caller Caller::of(const char* file) {
  Caller caller{.binary = binary_at(file)};
  // A relative path starts where the compiler ran, which is most often the binary's folder or one above it.
  for (const fs::path& folder : folders_above(caller.binary.parent_path())) {
    if (std::error_code ignored; is_file(folder / file)) {
      caller.source = fs::canonical(folder / file, ignored);
      break;
    }
  }
  for (const fs::path& path : {caller.source, caller.binary, binary_at(nullptr)}) {
    if (!path.empty() && std::ranges::count(caller.folders, path.parent_path()) == 0)
      caller.folders.push_back(path.parent_path());
  }
  return caller;
}

SourceCheck check_sources(const std::string& name, const KernelProfile& entry, const Caller& caller,
                          bool is_shared, SourceFiles& files) {
  return SourceChecker(name, entry, caller, files).check(is_shared);
}

std::string time_modified(const fs::path& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 ? timestamp(status.st_mtim) : "";
}

}  // namespace autotune
