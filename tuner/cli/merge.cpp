#include <algorithm>
#include <cmath>

#include "cli/output.hpp"
#include "cli/replayed.hpp"
#include "cluster/shard_results.hpp"
#include "output/terminal.hpp"
#include "profile/lookup/origin.hpp"
#include "profile/profile_builds.hpp"
#include "profile/profile_json.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// The incoming results for one kernel on one GPU.
struct IncomingResults {
  std::map<BuildKey, std::vector<KernelProfile>> builds;
  std::optional<KernelResults> tuned;  // from shards; its profile is also in `builds`
};

bool same_winners(const SizeResult& a, const SizeResult& b) {
  return std::ranges::equal(a.winners, b.winners, {}, &Winner::config, &Winner::config);
}

/// Warns of each result in `entry` that lost to a different one which is not known to be newer.
void warn_of_undated_rivals(const std::string& name, const KernelProfile& entry,
                            const KernelProfile& joined) {
  const auto axes = [&](const SizeResult& result) { return joined.rule.axis_values(result.size); };
  for (const SizeResult& result : entry.sizes) {
    const SizeResult& kept = *std::ranges::lower_bound(joined.sizes, axes(result), {}, axes);
    if (!kept.time.empty() || same_winners(kept, result)) continue;
    warn(
        fmt::format("{} has two results at {}, and neither has a date; the one already in the profile is "
                    "kept, or else the greater speed-up. Tune that size again to settle it",
                    name, to_string(result.size)));
  }
}

/// Joins each incoming build with the stored one. No build is lost, and the latest comes first.
void join_builds(const std::string& name, const IncomingResults& arrivals, Builds& builds) {
  for (const auto& [key, entries] : arrivals.builds) {
    auto held = find_build(builds, entries.front());
    KernelProfile joined = join_entries(entries, held != builds.end() ? &*held : nullptr);
    if (arrivals.tuned && key == key_of(arrivals.tuned->profile))
      remove_winners(joined, arrivals.tuned->profile.failed);
    for (const KernelProfile& entry : entries) warn_of_undated_rivals(name, entry, joined);
    if (held == builds.end()) held = builds.emplace(held);
    *held = std::move(joined);
  }
  std::ranges::stable_sort(builds, std::greater(), &KernelProfile::time);
}

class Merger {
 public:
  explicit Merger(const Options& options) : options_(options), folder_(profile_folder(options.profiles)) {}

  int run() {
    std::vector<fs::path> paths(options_.files.begin(), options_.files.end());
    std::ranges::sort(paths);
    for (const fs::path& path : paths) read(path);
    validate_and_sort_shards(shards_);
    if (!shards_.empty() && shards_.front().job["command"] == "replay") {
      if (!gpus_.empty()) throw BadInput("the shards of a replay make no profile; merge them by themselves");
      return merge_replays(options_, shards_);
    }
    const std::vector<std::string> failures = shards_.empty() ? std::vector<std::string>() : take_shards();
    save();
    for (const std::string& failure : failures) note(fmt::format("autotune: {}", failure));
    return failures.empty() ? 0 : Refusal::exit_status;
  }

 private:
  struct Destination {
    GpuModel gpu;
    std::map<std::string, IncomingResults> kernels;
  };

  void read(const fs::path& path) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      if (!read_file_at(path))
        throw BadInput("{} is neither a shard nor a profile; leave it out", path.string());
      return;
    }
    bool has_any = !list_trials(path).empty();
    for (const fs::path& file : list_files(path, ".json")) has_any = read_file_at(file) || has_any;
    if (!has_any) throw BadInput("{} holds no shards or profiles; name the folder that does", path.string());
    folders_.push_back(path);
  }

  /// Returns false if the file is some other kind of JSON.
  bool read_file_at(const fs::path& file) {
    const Json document = read_json(file, max_shard_bytes);
    if (document.contains("shard") && document.contains("job")) {
      shards_.push_back(read_shard(document, file));
      return true;
    }
    if (document.is_object()) require_version(document, file, profile_format_version);
    if (!document.contains("gpu") || !document.contains("kernels") || document["kernels"].is_array())
      return false;
    if (std::error_code pipe; fs::file_size(file, pipe) > max_profile_bytes && !pipe)
      throw BadInput("{} is past the limit of {} for a profile", file.string(),
                     format_bytes(max_profile_bytes));
    for (const Profile profile = read_profile(document, file); const auto& [name, builds] : profile.kernels) {
      for (const KernelProfile& entry : builds) arrive(profile.gpu, name, entry);
    }
    return true;
  }

  std::vector<std::string> take_shards() {
    JoinedShards joined = join_shards(shards_);
    for (auto& [name, findings] : joined.kernels) {
      IncomingResults& arrivals = arrive(joined.gpu, name, findings.profile);
      arrivals.tuned = std::move(findings);
    }
    return std::move(joined.failures);
  }

  IncomingResults& arrive(const GpuModel& gpu, const std::string& name, KernelProfile entry) {
    // The project path in a file that was copied, or came from another machine, may not exist here.
    if (!is_file(tuned_source(entry.origin))) entry.origin.project.clear();
    IncomingResults& arrivals =
        gpus_.try_emplace(describe(gpu), Destination{gpu, {}}).first->second.kernels[name];
    arrivals.builds[key_of(entry)].push_back(std::move(entry));
    return arrivals;
  }

  void save() {
    const bool to_folder = options_.output.empty();
    if (!to_folder && gpus_.size() > 1)
      throw BadInput("a profile is of one GPU, and these are of {}; use --profiles DIR in place of -o",
                     gpus_.size());
    for (const auto& [description, destination] : gpus_) {
      if (to_folder) require_writable(folder_, destination.gpu);
    }
    for (const auto& [description, destination] : gpus_) save_profile(destination);
    if (to_folder) carry_trials();
    if (!options_.json) return;
    Json::array_t entries;
    for (const auto& [name, stored] : merged_) entries.push_back(json_of(name, stored));
    print_json({{"entries", std::move(entries)}});
  }

  void save_profile(const Destination& destination) {
    std::map<std::string, Builds> results;
    Edits edits;
    for (const auto& kernel : destination.kernels) {
      edits[kernel.first] = [&](Builds& builds) {
        join_builds(kernel.first, kernel.second, builds);
        results[kernel.first] = builds;
      };
    }
    fs::path file = options_.output;
    if (file.empty()) {
      file = edit_profile(folder_, destination.gpu, edits, warn);
    } else {
      edit_profile_file(file, destination.gpu, edits);
    }
    for (auto& [name, builds] : results) {
      for (const KernelProfile& entry : builds) {
        if (!options_.json && destination.kernels.at(name).builds.contains(key_of(entry)))
          print(format_entry(name, {destination.gpu, entry}) + '\n');
      }
      merged_.emplace(name, StoredBuilds{destination.gpu, file, std::move(builds)});
    }
    note(fmt::format("Saved to {}", file.string()));
  }

  /// Whether the entry has the result of these trials. A profile rounds times to a nanosecond.
  static bool has_result_of(const KernelProfile& entry, const SizeReport& report) {
    const auto has_axis = [&](const std::string& axis) { return value_of(report.size, axis).has_value(); };
    if (!std::ranges::all_of(entry.rule.axes, has_axis)) return false;
    const auto axes = [&](const SizeResult& result) { return entry.rule.axis_values(result.size); };
    const auto result = std::ranges::lower_bound(entry.sizes, entry.rule.axis_values(report.size), {}, axes);
    const KernelConfig& best = report.trials[report.best].launch.config;
    return result != entry.sizes.end() && result->size == report.size &&
           std::abs(result->baseline.time_us - report.trials[report.baseline].time_us()) < 0.001 &&
           (report.best == report.baseline || std::ranges::count(result->winners, best, &Winner::config) > 0);
  }

  /// Saves the trials if their result was kept. Trials in format 1 name no build, and are given one here.
  /// It takes `lock` when that is first needed, so that one lock serves many files.
  void save_if_kept(StoredTrials trials, std::optional<FileLock>& lock) const {
    for (auto [item, last] = merged_.equal_range(trials.kernel); item != last; ++item) {
      for (const KernelProfile& entry : item->second.builds) {
        if (!(item->second.gpu == trials.gpu) || !has_result_of(entry, trials.report)) continue;
        if (!trials.build.id.empty() && trials.build != key_of(entry)) continue;
        trials.build = key_of(entry);
        if (!lock) lock = lock_trials(folder_);
        save_trials(folder_, trials, *lock);
        return;
      }
    }
  }

  void carry_trials() const {
    for (const fs::path& source : folders_) {
      TrialsFolder trials = load_trials(source, warn);
      for (const ImportedTrials& imported : trials.imported) save_trials(folder_, imported);
      std::optional<FileLock> lock;
      for (StoredTrials& measured : trials.measured) save_if_kept(std::move(measured), lock);
    }
    std::optional<FileLock> lock;
    for (const auto& [description, destination] : gpus_) {
      for (const auto& [name, arrivals] : destination.kernels) {
        if (!arrivals.tuned) continue;
        for (const SizeReport& report : arrivals.tuned->reports)
          save_if_kept(stored_trials(name, destination.gpu, arrivals.tuned->profile, report), lock);
      }
    }
  }

  const Options& options_;
  fs::path folder_;
  std::vector<fs::path> folders_;
  std::vector<Shard> shards_;
  std::map<std::string, Destination> gpus_;          // by description
  std::multimap<std::string, StoredBuilds> merged_;  // by kernel
};

}  // namespace

int merge(const Options& options) { return Merger(options).run(); }

}  // namespace autotune::cli
