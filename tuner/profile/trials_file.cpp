#include "profile/trials_file.hpp"

#include <algorithm>
#include <tuple>

#include "profile/trials_json.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/json_text.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Returns the prefix of a kernel's file names. No kernel name can make it point outside the folder.
std::string prefix_of(std::string_view kernel) {
  std::string prefix(kernel.empty() ? "unnamed" : kernel.substr(0, 100));
  std::ranges::replace_if(prefix, std::not_fn(is_identifier_char), '_');
  return prefix + '-';
}

void refuse_if_newer(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(path, ignored)) return;
  const std::string text = read_file(path, max_trials_bytes);
  // Tuning waits for this check, so a file that starts with the current version is not parsed.
  if (text.starts_with(fmt::format("{{\"format_version\":{},", trials_format_version))) return;
  try {
    require_version(parse_json(text, path), path, trials_format_version);
  } catch (const NewerFormat&) {
    throw;
  } catch (const BadInput&) {
    return;  // The file is damaged, and about to be replaced.
  }
}

fs::path trials_folder(const fs::path& profiles) {
  if (profiles.empty())
    throw BadInput("there is no home folder to keep trials in; pass --profiles or set AUTOTUNE_PROFILES");
  return profiles / "trials";
}

fs::path trials_path(const fs::path& profiles, const std::string& kernel, const std::string& identity) {
  return trials_folder(profiles) /
         fmt::format("{}{}.json", prefix_of(kernel), hash(kernel + '\0' + identity));
}

/// Whether `whole` has every record of `part`, at the same problem size. A size that is not known matches
/// any.
bool has_all_records(const RecordedSpace& whole, const RecordedSpace& part) {
  const auto name = &RecordedParameter::name;
  if (!std::ranges::equal(whole.parameters, part.parameters, {}, name, name)) return false;
  if (!whole.problem_size.empty() && !part.problem_size.empty() && whole.problem_size != part.problem_size)
    return false;
  // The two may number a parameter's values differently.
  std::vector<std::map<std::string_view, std::int64_t>> keys(whole.parameters.size());
  for (std::size_t k = 0; k < keys.size(); ++k) {
    for (const auto& [key, value] : whole.parameters[k].values) keys[k][value] = key;
  }
  return std::ranges::all_of(part.records, [&](const auto& row) {
    RecordedConfig point = row.first;
    for (std::size_t k = 0; k < keys.size(); ++k) {
      const auto key = keys[k].find(part.parameters[k].values.at(point[k]));
      if (key == keys[k].end()) return false;
      point[k] = key->second;
    }
    const auto found = whole.records.find(point);
    return found != whole.records.end() && found->second == row.second;
  });
}

/// The import in `file`. Empty if there is none, or if it is damaged.
std::optional<RecordedSpace> stored_import(const fs::path& file) {
  if (!is_file(file)) return std::nullopt;
  const std::string text = read_file(file, max_trials_bytes);
  try {
    const Json document = parse_json(text, file);
    require_version(document, file, trials_format_version);
    return read_imported_trials(Field(document, file)).space;
  } catch (const NewerFormat&) {
    throw;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

/// The names that an import tries in turn: "cache.json", "cache.json@64,64", "cache.json@64,64#2" and so on.
/// With no problem size, they are "cache.json" and "cache.json#2".
std::string source_name(const std::string& file_name, std::string problem_size, int attempt) {
  constexpr std::size_t longest_size = 60;
  if (attempt == 0) return file_name;
  std::ranges::replace(problem_size, ':', '=');
  std::erase_if(problem_size, [](char c) { return !is_identifier_char(c) && c != ',' && c != '='; });
  if (problem_size.empty()) return fmt::format("{}#{}", file_name, attempt + 1);
  const std::string sized = fmt::format("{}@{}", file_name, problem_size.substr(0, longest_size));
  return attempt == 1 ? sized : fmt::format("{}#{}", sized, attempt);
}

}  // namespace

FileLock lock_trials(const fs::path& profiles) {
  const fs::path folder = trials_folder(profiles);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw BadInput("cannot write {}: {}; pass --profiles or set AUTOTUNE_PROFILES to a writable folder",
                   folder.string(), error.message());
  }
  return FileLock(folder / ".lock");
}

fs::path save_trials(const fs::path& profiles, const StoredTrials& trials) {
  return save_trials(profiles, trials, lock_trials(profiles));
}

fs::path save_trials(const fs::path& profiles, const StoredTrials& trials, const FileLock& lock) {
  const GpuModel& gpu = trials.gpu;
  Values size = trials.report.size;
  std::ranges::sort(size);
  const auto& [id, compiler, architecture] = trials.build;
  fs::path path =
      trials_path(profiles, trials.kernel,
                  fmt::format("measured {} {} {} {} {} {} {}", gpu.compute_capability, gpu.sm_count,
                              to_string(size), gpu.name, id, compiler, architecture));
  const std::string text = format_trials(trials);
  require_within_limits(text, fmt::format("the file of the trials of {}", trials.kernel), max_trials_bytes);
  refuse_if_newer(path);
  replace_file(path, text, Durability::cached, &lock);
  return path;
}

SavedImport save_import(const fs::path& profiles, ImportedTrials trials) {
  // Another tuner's file may hold values that our format forbids, so write it and read it back. That also
  // gives it the same form as the stored imports.
  const std::string origin = fmt::format("cannot import {}", trials.source);
  const std::string text = format_trials(trials);
  require_within_limits(text, fmt::format("the file of the trials of {}", trials.source), max_trials_bytes);
  trials.space = read_imported_trials(Field(parse_json(text, origin), origin)).space;

  const FileLock lock = lock_trials(profiles);
  const RecordedSpace& space = trials.space;
  const std::string file_name = trials.source;
  for (int attempt = 0;; ++attempt) {
    trials.source = source_name(file_name, space.problem_size, attempt);
    const fs::path file =
        trials_path(profiles, space.kernel, fmt::format("imported {}/{}", trials.source, space.device));
    const std::optional<RecordedSpace> stored = stored_import(file);
    if (!stored || has_all_records(space, *stored)) {
      if (stored && space.problem_size.empty()) trials.space.problem_size = stored->problem_size;
      replace_file(file, format_trials(trials), Durability::cached, &lock);
      return {file, trials.source};
    }
    if (has_all_records(*stored, space)) return {file, trials.source};
  }
}

std::vector<fs::path> list_trials(const fs::path& profiles) {
  return profiles.empty() ? std::vector<fs::path>() : list_files(profiles / "trials", ".json");
}

std::variant<StoredTrials, ImportedTrials> read_trials(const fs::path& file) {
  const Json document = read_json(file, max_trials_bytes);
  const Field root(document, file);
  (void)root.at("format_version");
  require_version(document, file, trials_format_version);
  if (root.flag("imported")) return read_imported_trials(root);
  return read_measured_trials(root);
}

TrialsFolder load_trials(const fs::path& profiles, const Warn& warn, const std::string& kernel) {
  TrialsFolder folder;
  const auto wanted = [&](const std::string& name) { return kernel.empty() || name == kernel; };
  for (const fs::path& file : list_trials(profiles)) {
    if (!kernel.empty() && !file.filename().string().starts_with(prefix_of(kernel))) continue;
    try {
      auto trials = read_trials(file);
      if (auto* measured = std::get_if<StoredTrials>(&trials)) {
        if (wanted(measured->kernel)) folder.measured.push_back(std::move(*measured));
      } else if (auto& imported = std::get<ImportedTrials>(trials); wanted(imported.space.kernel)) {
        folder.imported.push_back(std::move(imported));
      }
    } catch (const BadInput& error) {
      warn(fmt::format("{}; these trials are not used", error.what()));
    }
  }
  std::ranges::sort(folder.measured, {}, [](const StoredTrials& t) {
    return std::tie(t.kernel, t.gpu.name, t.gpu.compute_capability, t.gpu.sm_count, t.report.size, t.build);
  });
  std::ranges::sort(folder.imported, {}, [](const ImportedTrials& t) {
    return std::tie(t.space.kernel, t.space.device, t.source);
  });
  return folder;
}

}  // namespace autotune
