#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/output.hpp"
#include "cli/replayed.hpp"
#include "model/text.hpp"
#include "report/terminal.hpp"
#include "store/limits.hpp"
#include "store/profile_folder.hpp"
#include "store/profile_json.hpp"
#include "store/shard_findings.hpp"
#include "system/files.hpp"

namespace autotune::cli {
namespace {

/// What comes in for one kernel on one GPU.
struct Arrivals {
  std::vector<Entry> entries;     // from profiles
  std::optional<Findings> tuned;  // from shards
  Entry first;
  std::string first_origin;
};

/// The greater speed-up is kept, though it may be due to the timer or the cache alone.
void warn_of_unlike_rivals(const std::string& name, const std::vector<Entry>& entries) {
  std::map<detail::Size, std::string> methods;
  for (const Entry& entry : entries) {
    for (const SizeResult& result : entry.sizes) {
      const std::string method = fmt::format("the {} timer and a {} cache", result.timer, result.cache);
      const std::string& first =
          methods.try_emplace(entry.rule.axis_values(result.size), method).first->second;
      if (first == method) continue;
      warn(fmt::format("{} at {} was timed with {}, and with {}; the greater speed-up is kept", name,
                       to_string(result.size), first, method));
    }
  }
}

class Merger {
 public:
  explicit Merger(const Options& options) : options_(options), folder_(profile_folder(options.profiles)) {}

  int run() {
    std::vector<fs::path> paths(options_.files.begin(), options_.files.end());
    std::ranges::sort(paths);
    for (const fs::path& path : paths) read(path);
    line_up(shards_);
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
    std::map<std::string, Arrivals> kernels;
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

  /// False if it is some other kind of JSON.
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
    for (const Profile profile = read_profile(document, file); const auto& [name, entry] : profile.kernels)
      arrive(profile.gpu, name, entry, file).entries.push_back(entry);
    return true;
  }

  std::vector<std::string> take_shards() {
    JoinedShards joined = join_shards(shards_);
    for (auto& [name, findings] : joined.kernels) {
      Arrivals& arrivals = arrive(joined.gpu, name, findings.entry, shards_.front().origin);
      arrivals.tuned = std::move(findings);
    }
    return std::move(joined.failures);
  }

  /// Nothing says which of two builds is the later, so they cannot be joined.
  Arrivals& arrive(const GpuModel& gpu, const std::string& name, const Entry& entry,
                   const std::string& origin) {
    auto& kernels = gpus_.try_emplace(describe(gpu), Destination{gpu, {}}).first->second.kernels;
    Arrivals& arrivals = kernels.try_emplace(name, Arrivals{{}, {}, entry, origin}).first->second;
    if (const auto reasons = differences(arrivals.first, entry); !reasons.empty()) {
      throw BadInput(
          "{} and {} have different builds of {} on {} ({}); leave out the stale one, which `autotune "
          "check` names",
          arrivals.first_origin, origin, name, gpu.name, fmt::join(reasons, "; "));
    }
    return arrivals;
  }

  /// What is there counts as one more profile. Shards are new measurements, and replace it as tuning does.
  static void apply(const std::string& name, const Arrivals& arrivals, Entry& entry) {
    std::vector<Entry> entries = arrivals.entries;
    warn_if_replaced(name, entry, arrivals.first, warn);
    if (differences(entry, arrivals.first).empty()) entries.push_back(entry);
    warn_of_unlike_rivals(name, entries);
    if (!entries.empty()) entry = join_entries(entries);
    if (arrivals.tuned) autotune::merge(entry, arrivals.tuned->entry);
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
    for (const auto& [name, stored] : merged_) {
      Json& json = entries.emplace_back(
          Json{{"kernel", name}, {"gpu", json_of(stored.gpu)}, {"profile", stored.file}});
      json.update(json_of(stored.entry));
    }
    print_json({{"entries", std::move(entries)}});
  }

  void save_profile(const Destination& destination) {
    std::map<std::string, Entry> results;
    Edits edits;
    for (const auto& kernel : destination.kernels) {
      edits[kernel.first] = [&](Entry& entry) {
        apply(kernel.first, kernel.second, entry);
        results[kernel.first] = entry;
      };
    }
    fs::path file = options_.output;
    if (file.empty()) {
      file = edit_profile(folder_, destination.gpu, edits, warn);
    } else {
      edit_profile_file(file, destination.gpu, edits);
    }
    for (auto& [name, entry] : results) {
      const auto place = merged_.emplace(name, StoredEntry{destination.gpu, std::move(entry), file});
      if (!options_.json) print(format_entry(name, place->second) + '\n');
    }
    note(fmt::format("Saved to {}", file.string()));
  }

  /// Whether these are the trials behind a result that was kept. A profile rounds times to a nanosecond.
  [[nodiscard]] bool is_kept(const StoredTrials& trials) const {
    const SizeReport& report = trials.report;
    const Setting& best = report.trials[report.best].launch.setting;
    const auto is_its_result = [&](const SizeResult& result) {
      return result.size == report.size &&
             std::abs(result.baseline.time_us - report.trials[report.baseline].time_us()) < 0.001 &&
             (report.best == report.baseline ||
              std::ranges::count(result.winners, best, &Winner::setting) > 0);
    };
    const auto [first, last] = merged_.equal_range(trials.kernel);
    return std::any_of(first, last, [&](const auto& item) {
      const Entry& entry = item.second.entry;
      const auto has_axis = [&](const std::string& axis) { return value_of(report.size, axis).has_value(); };
      if (!(item.second.gpu == trials.gpu) || !std::ranges::all_of(entry.rule.axes, has_axis)) return false;
      const auto axes = [&](const SizeResult& result) { return entry.rule.axis_values(result.size); };
      const auto result =
          std::ranges::lower_bound(entry.sizes, entry.rule.axis_values(report.size), {}, axes);
      return result != entry.sizes.end() && is_its_result(*result);
    });
  }

  void carry_trials() const {
    for (const fs::path& source : folders_) {
      const TrialsFolder trials = load_trials(source, warn);
      for (const ImportedTrials& imported : trials.imported) save_trials(folder_, imported);
      for (const StoredTrials& measured : trials.measured) {
        if (is_kept(measured)) save_trials(folder_, measured);
      }
    }
    for (const auto& [description, destination] : gpus_) {
      for (const auto& [name, arrivals] : destination.kernels) {
        if (!arrivals.tuned) continue;
        for (const SizeReport& report : arrivals.tuned->reports)
          save_trials(folder_, stored_trials(name, destination.gpu, arrivals.tuned->entry, report));
      }
    }
  }

  const Options& options_;
  fs::path folder_;
  std::vector<fs::path> folders_;
  std::vector<Shard> shards_;
  std::map<std::string, Destination> gpus_;         // by description
  std::multimap<std::string, StoredEntry> merged_;  // by kernel
};

}  // namespace

int merge(const Options& options) { return Merger(options).run(); }

}  // namespace autotune::cli
