#include "store/trials_file.hpp"

#include <algorithm>
#include <tuple>

#include "model/text.hpp"
#include "store/limits.hpp"
#include "store/trials_json.hpp"
#include "system/files.hpp"
#include "system/hash.hpp"

namespace autotune {
namespace {

/// How the names of a kernel's files start. It cannot leave the folder, whatever the kernel is called.
std::string prefix_of(std::string_view kernel) {
  std::string prefix(kernel.empty() ? "unnamed" : kernel.substr(0, 100));
  std::ranges::replace_if(prefix, std::not_fn(is_identifier_char), '_');
  return prefix + '-';
}

void refuse_if_newer(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(path, ignored)) return;
  const std::string text = read_file(path, max_trials_bytes);
  // Tuning waits for this, so a file that starts as ours do is not parsed.
  if (text.starts_with(fmt::format("{{\"format_version\":{},", trials_format_version))) return;
  try {
    require_version(parse_json(text, path), path, trials_format_version);
  } catch (const NewerFormat&) {
    throw;
  } catch (const BadInput&) {
    return;  // damaged, and about to be replaced with something later
  }
}

fs::path save(const fs::path& profiles, const std::string& kernel, const std::string& identity,
              const std::string& text) {
  if (profiles.empty())
    throw BadInput("there is no home folder to keep trials in; pass --profiles or set AUTOTUNE_PROFILES");
  fs::path path =
      profiles / "trials" / fmt::format("{}{}.json", prefix_of(kernel), hash(kernel + '\0' + identity));
  require_within_limits(text, fmt::format("the file of the trials of {}", kernel), max_trials_bytes);
  refuse_if_newer(path);
  replace_file(path, text);
  return path;
}

}  // namespace

fs::path save_trials(const fs::path& profiles, const StoredTrials& trials) {
  const GpuModel& gpu = trials.gpu;
  Values size = trials.report.size;
  std::ranges::sort(size);
  return save(
      profiles, trials.kernel,
      fmt::format("measured {} {} {} {}", gpu.compute_capability, gpu.sm_count, to_string(size), gpu.name),
      format_trials(trials));
}

fs::path save_trials(const fs::path& profiles, const ImportedTrials& trials) {
  // Another tuner's file may hold what ours may not, and then must not replace an earlier import.
  const std::string text = format_trials(trials);
  const std::string origin = fmt::format("cannot import {}", trials.source);
  require_within_limits(text, fmt::format("the file of the trials of {}", trials.source), max_trials_bytes);
  (void)read_imported_trials(Field(parse_json(text, origin), origin));
  return save(profiles, trials.space.kernel,
              fmt::format("imported {}/{}", trials.source, trials.space.device), text);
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
    return std::tie(t.kernel, t.gpu.name, t.gpu.compute_capability, t.gpu.sm_count, t.report.size);
  });
  std::ranges::sort(folder.imported, {}, [](const ImportedTrials& t) {
    return std::tie(t.space.kernel, t.space.device, t.source);
  });
  return folder;
}

}  // namespace autotune
