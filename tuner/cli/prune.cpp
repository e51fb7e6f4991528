#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "core/architectures.hpp"
#include "output/terminal.hpp"
#include "profile/lookup/origin.hpp"
#include "profile/profile_builds.hpp"
#include "profile/profile_json.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// What prune does to one kernel in one profile.
struct Pruning {
  std::string kernel;
  StoredBuilds stored;
  std::set<BuildKey> dropped;

  [[nodiscard]] bool drops(const KernelProfile& entry) const { return dropped.contains(key_of(entry)); }
};

/// Kernels of two projects may share a name, so each source keeps its own builds. Experiments are dropped
/// first.
void drop_all_but_latest(Pruning& pruning, int keep) {
  Builds builds = pruning.stored.builds;
  std::ranges::stable_partition(builds,
                                [](const KernelProfile& entry) { return !entry.origin.is_experiment; });
  std::map<std::pair<bool, fs::path>, int> counts;
  for (const KernelProfile& entry : builds) {
    if (++counts[{entry.is_built_in(pruning.kernel), tuned_source(entry.origin)}] > keep)
      pruning.dropped.insert(key_of(entry));
  }
}

/// Whether the entry only shares the spec's name: it is a built-in kernel's, or that of a source elsewhere.
bool is_of_another_kernel(const KernelProfile& entry, const Spec& spec) {
  const fs::path source = tuned_source(entry.origin);
  if (entry.is_in_process()) return true;
  if (std::error_code missing; is_file(source)) return !fs::equivalent(source, spec.source, missing);
  return entry.is_built_in(spec.name) != spec.kernel.starts_with("builtin::");
}

class Pruner {
 public:
  explicit Pruner(const Options& options)
      : options_(options), inputs_(options), folder_(profile_folder(options.profiles)) {}

  int run() {
    if (options_.specs.empty()) {
      choose_by_name();
    } else {
      for (SourceKernel& kernel : inputs_.kernels(default_gpu())) choose_stale(kernel);
    }
    inputs_.require_undamaged();
    std::erase_if(prunings_, [](const Pruning& pruning) { return pruning.dropped.empty(); });
    if (prunings_.empty() && !options_.build.empty())
      throw BadInput("no build has the id '{}'; `autotune show` lists them", options_.build);
    if (!options_.dry_run && !prunings_.empty()) {
      drop_entries();
      drop_trials();
    }
    tell();
    return 0;
  }

 private:
  std::vector<Pruning> prunings_of(const std::string& name) {
    std::vector<Pruning> prunings;
    for (StoredBuilds& stored : stored_builds(inputs_.own_profiles(), name)) {
      if (options_.gpu.empty() || is_described_by(stored.gpu, describe_gpu(options_.gpu)))
        prunings.push_back({name, std::move(stored)});
    }
    return prunings;
  }

  void choose_by_name() {
    const std::string& wanted = options_.kernel;
    std::vector<std::string> names = inputs_.own_profiles().names();
    std::erase_if(names, [&](const std::string& name) {
      return !wanted.empty() && name != wanted && !name.starts_with(wanted + '.');
    });
    if (names.empty() && !wanted.empty()) {
      throw BadInput("no profile in {} has a kernel '{}'; {}", folder_.string(), wanted,
                     suggest(wanted, inputs_.own_profiles().names()));
    }
    for (const std::string& name : names) {
      for (Pruning& pruning : prunings_of(name)) {
        if (options_.keep >= 0) drop_all_but_latest(pruning, options_.keep);
        for (const KernelProfile& entry : pruning.stored.builds) {
          if (build_id(entry) == options_.build) pruning.dropped.insert(key_of(entry));
        }
        prunings_.push_back(std::move(pruning));
      }
    }
  }

  void choose_stale(SourceKernel& kernel) {
    const Spec spec = kernel.resolve_launch();
    bool has_current = false;
    std::vector<std::string> reasons;
    for (Pruning& pruning : prunings_of(spec.name)) {
      const KernelProfile current = kernel.untuned_profile(spec, pruning.stored.gpu);
      for (const KernelProfile& entry : pruning.stored.builds) {
        const std::vector<std::string> changes = differences(entry, current);
        has_current = has_current || changes.empty();
        if (changes.empty() || is_of_another_kernel(entry, spec)) continue;
        pruning.dropped.insert(key_of(entry));
        if (reasons.empty()) reasons = changes;
      }
      prunings_.push_back(std::move(pruning));
    }
    // A forgotten flag makes every build look stale.
    if (has_current || reasons.empty()) return;
    throw Refusal(
        "every build of {0} is stale ({1}), so nothing was dropped; pass the flags that it was tuned with, "
        "tune it again first, or drop them all with `autotune prune {0} --keep 0`",
        spec.name, fmt::join(reasons, "; "));
  }

  void drop_entries() const {
    std::map<std::string, std::pair<GpuModel, Edits>> files;
    for (const Pruning& pruning : prunings_) {
      auto& [gpu, edits] = files[pruning.stored.file];
      gpu = pruning.stored.gpu;
      edits[pruning.kernel] = [&pruning](Builds& builds) {
        std::erase_if(builds, [&](const KernelProfile& entry) { return pruning.drops(entry); });
      };
    }
    for (const auto& [file, change] : files) edit_profile_file(file, change.first, change.second);
  }

  [[nodiscard]] bool is_dropped(const fs::path& file) const try {
    const auto trials = read_trials(file);
    const auto* measured = std::get_if<StoredTrials>(&trials);
    return measured != nullptr && std::ranges::any_of(prunings_, [&](const Pruning& pruning) {
             if (pruning.kernel != measured->kernel || !(pruning.stored.gpu == measured->gpu)) return false;
             const KernelProfile* build = build_of(*measured, pruning.stored.builds);
             return build != nullptr && pruning.drops(*build);
           });
  } catch (const BadInput& error) {
    warn(fmt::format("{}; it is left as it is", error.what()));
    return false;
  }

  void drop_trials() const {
    if (list_trials(folder_).empty()) return;
    const FileLock lock = lock_trials(folder_);
    for (const fs::path& file : list_trials(folder_)) {
      if (std::error_code error; is_dropped(file) && !fs::remove(file, error) && error)
        warn(fmt::format("cannot remove {}: {}", file.string(), error.message()));
    }
  }

  void tell() const {
    Json::array_t rows;
    std::string text;
    for (const Pruning& pruning : prunings_) {
      for (const KernelProfile& entry : pruning.stored.builds) {
        if (!pruning.drops(entry)) continue;
        rows.push_back({{"kernel", pruning.kernel},
                        {"gpu", json_of(pruning.stored.gpu)},
                        {"profile", pruning.stored.file},
                        {"build_id", build_id(entry)},
                        {"sizes", entry.sizes.size()}});
        text += fmt::format("{} {} on {}: {}\n", options_.dry_run ? "Would drop" : "Dropped", pruning.kernel,
                            pruning.stored.gpu.name, describe_build(entry));
      }
    }
    if (rows.empty()) note(fmt::format("There is nothing to drop in {}.", folder_.string()));
    if (options_.json) {
      print_json({{"dry_run", options_.dry_run}, {"dropped", std::move(rows)}});
    } else {
      print(text);
    }
  }

  const Options& options_;
  Inputs inputs_;
  fs::path folder_;
  std::vector<Pruning> prunings_;
};

}  // namespace

int prune(const Options& options) {
  if (options.specs.empty() == options.build.empty() && options.keep < 0)
    throw BadInput(
        "say what to drop with one of --keep N, --spec FILE and --build ID; --dry-run only lists it");
  if (options.keep == 0 && options.kernel.empty())
    throw BadInput("--keep 0 drops every build, so it takes one kernel; name it");
  return Pruner(options).run();
}

}  // namespace autotune::cli
