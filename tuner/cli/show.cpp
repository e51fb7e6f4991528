#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "capture/run/run_file.hpp"
#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "core/architectures.hpp"
#include "output/csv.hpp"
#include "output/observed_text.hpp"
#include "output/terminal.hpp"
#include "profile/profile_builds.hpp"
#include "profile/profile_json.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// Filters by --kernel and --gpu. It remembers the names that it has seen, to suggest one if none matches.
class Filter {
 public:
  explicit Filter(const Options& options) : kernel_(options.kernel) {
    if (!options.gpu.empty()) gpu_ = describe_gpu(options.gpu);
  }

  bool takes(const std::string& name) {
    names_.insert(name);
    const bool is_named = kernel_.empty() || name == kernel_ || name.starts_with(kernel_ + '.');
    has_match_ |= is_named;
    return is_named;
  }
  [[nodiscard]] bool takes(const GpuModel& gpu) const { return !gpu_ || is_described_by(gpu, *gpu_); }
  [[nodiscard]] bool has_gpu() const { return gpu_.has_value(); }

  void require_match() const {
    if (kernel_.empty() || has_match_) return;
    throw BadInput("no profile has a kernel '{}'; {}", kernel_,
                   suggest(kernel_, {names_.begin(), names_.end()}));
  }

 private:
  std::string kernel_;
  std::optional<Gpu> gpu_;
  std::set<std::string> names_;
  bool has_match_ = false;
};

struct Shown {
  std::string text;
  Json json{{"entries", Json::array()}, {"runs", Json::array()}, {"imported", Json::array()}};
};

/// Shows the latest build in full, and a line for each of the others.
std::string format_builds(const std::string& name, const StoredBuilds& stored) {
  const KernelProfile& latest = stored.builds.front();
  std::string text = latest.is_built_in(name) ? "Built-in kernel " : "";
  text += format_entry(name, {stored.gpu, latest});
  text += fmt::format("  This is {}.\n", describe_build(latest));
  for (std::size_t i = 1; i < stored.builds.size(); ++i) {
    const KernelProfile& earlier = stored.builds[i];
    text += fmt::format("  Also kept: {}; since then, {}.\n", describe_build(earlier),
                        fmt::join(differences(earlier, latest), "; "));
  }
  return text + '\n';
}

void add_entries(Inputs& inputs, const std::string& id, Filter& filter, Shown& shown) {
  std::set<std::string> names;
  for (const ProfileFolder* folder : {&inputs.own_profiles(), &inputs.installed_profiles()}) {
    for (const std::string& name : folder->names()) names.insert(name);
  }
  for (const std::string& name : names) {
    if (!filter.takes(name)) continue;
    std::vector<StoredBuilds> profiles = stored_builds(inputs.own_profiles(), name, id);
    // A kernel of the user's own hides the built-in of that name.
    if (profiles.empty() || profiles.front().builds.front().is_built_in(name)) {
      for (StoredBuilds& shipped : stored_builds(inputs.installed_profiles(), name, id)) {
        if (std::ranges::count(profiles, shipped.gpu, &StoredBuilds::gpu) == 0)
          profiles.push_back(std::move(shipped));
      }
    }
    for (const StoredBuilds& stored : profiles) {
      if (!filter.takes(stored.gpu)) continue;
      shown.json["entries"].push_back(json_of(name, stored));
      shown.text += format_builds(name, stored);
    }
  }
}

// A run is shown whole, since each kernel's share is of the run's total time.
void add_runs(const fs::path& folder, Filter& filter, Shown& shown) {
  for (const Observation& run : stored_runs(folder, warn)) {
    const auto is_taken = [&](const ObservedKernel& kernel) {
      return filter.takes(unqualified_name(kernel.name)) && filter.takes(kernel.gpu);
    };
    if (std::ranges::none_of(run.kernels, is_taken)) continue;
    shown.json["runs"].push_back(json_of(run));
    shown.text += format_observation(run) + '\n';
  }
}

void add_imported(const std::vector<ImportedTrials>& all, Shown& shown) {
  for (const auto& [source, space] : all) {
    shown.json["imported"].push_back({{"kernel", space.kernel},
                                      {"device", space.device},
                                      {"source", source},
                                      {"configs", space.records.size()},
                                      {"verified", false}});
    shown.text += fmt::format("{}{}{}: {} configs from {}, imported and unverified\n\n", space.kernel,
                              space.device.empty() ? "" : " on ", space.device, space.records.size(), source);
  }
}

}  // namespace

int show(const Options& options) {
  Inputs inputs(options);
  Filter filter(options);
  const fs::path folder = profile_folder(options.profiles);
  TrialsFolder trials = load_trials(folder, warn);
  std::erase_if(trials.measured,
                [&](const StoredTrials& one) { return !filter.takes(one.kernel) || !filter.takes(one.gpu); });
  std::erase_if(trials.imported, [&](const ImportedTrials& one) {
    return !filter.takes(one.space.kernel) || filter.has_gpu() || !options.build.empty();
  });
  if (options.csv) keep_one_build(trials.measured, inputs.own_profiles(), options.build);

  Shown shown;
  add_entries(inputs, options.build, filter, shown);
  if (options.build.empty()) add_runs(folder, filter, shown);
  add_imported(trials.imported, shown);
  filter.require_match();
  if (!options.build.empty() && shown.text.empty() && (!options.csv || trials.measured.empty()))
    throw BadInput("no build has the id '{}'; `autotune show` lists them", options.build);
  if (options.csv ? trials.measured.empty() && trials.imported.empty() : shown.text.empty()) {
    note(fmt::format("{} stored{} in {}.", options.csv ? "No trials are" : "Nothing is",
                     filter.has_gpu() ? " for that GPU" : "", folder.string()));
  }
  if (options.json) {
    print_json(shown.json);
  } else {
    print(options.csv ? format_csv(trials) : shown.text);
  }
  return 0;
}

}  // namespace autotune::cli
