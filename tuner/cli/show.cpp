#include <algorithm>
#include <set>

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "lookup/tables.hpp"
#include "model/architectures.hpp"
#include "model/text.hpp"
#include "report/csv.hpp"
#include "report/observed_text.hpp"
#include "report/terminal.hpp"
#include "store/profile_json.hpp"
#include "store/run_file.hpp"

namespace autotune::cli {
namespace {

/// What --kernel and --gpu let through. It remembers the names that it was shown, for a suggestion.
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

void add_entries(Inputs& inputs, const fs::path& shipped, Filter& filter, Shown& shown) {
  std::set<std::string> names;
  for (const ProfileFolder* folder : {&inputs.own_profiles(), &inputs.installed_profiles()}) {
    for (const std::string& name : folder->names()) names.insert(name);
  }
  for (const std::string& name : names) {
    if (!filter.takes(name)) continue;
    for (const StoredEntry& stored :
         prefer_first({inputs.own_profiles().entries(name), inputs.installed_profiles().entries(name)})) {
      if (!filter.takes(stored.gpu)) continue;
      shown.json["entries"]
          .emplace_back(Json{{"kernel", name}, {"gpu", json_of(stored.gpu)}, {"profile", stored.file}})
          .update(json_of(stored.entry));
      if (fs::path(stored.file).parent_path() == shipped) shown.text += "Built-in kernel ";
      shown.text += format_entry(name, stored) + '\n';
    }
  }
}

// A run is shown whole, since its shares mean nothing apart.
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
    return !filter.takes(one.space.kernel) || filter.has_gpu();
  });

  Shown shown;
  add_entries(inputs, options.installation.profiles(), filter, shown);
  add_runs(folder, filter, shown);
  add_imported(trials.imported, shown);
  filter.require_match();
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
