#include <fcntl.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "capture/run/run_file.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "core/architectures.hpp"
#include "output/html_page.hpp"
#include "profile/profile_builds.hpp"
#include "profile/profile_json.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// Gathers what --kernel and --gpu ask for.
class Gatherer {
 public:
  explicit Gatherer(const Options& options)
      : kernel_(options.kernel),
        build_(options.build),
        gpu_(options.gpu.empty() ? std::nullopt : std::optional(describe_gpu(options.gpu))) {}

  void add_profiles(const fs::path& folder) {
    const ProfileFolder profiles(folder, warner());
    for (const std::string& name : profiles.names()) {
      if (!wants(name)) continue;
      for (StoredBuilds& stored : stored_builds(profiles, name, build_)) {
        if (!wants(stored.gpu)) continue;
        page::Kernel& kernel = kernel_of(name, stored.gpu);
        kernel.profile = std::move(stored.builds.front());
        for (std::size_t i = 1; i < stored.builds.size(); ++i)
          kernel.earlier_builds.push_back(build_id(stored.builds[i]));
      }
    }
  }

  void add_trials(const fs::path& folder) {
    TrialsFolder trials = load_trials(folder, warner());
    // Any damage to the profiles has already been reported.
    keep_one_build(trials.measured, ProfileFolder(folder, [](const std::string&) {}), build_);
    for (StoredTrials& stored : trials.measured) {
      if (wants(stored.kernel) && wants(stored.gpu))
        kernel_of(stored.kernel, stored.gpu).trials.push_back(std::move(stored));
    }
    for (ImportedTrials& imported : trials.imported) {
      // Another tuner's name for a device is free text, which --gpu cannot be checked against.
      if (!wants(imported.space.kernel)) continue;
      has_imports_ = true;
      if (!gpu_ && build_.empty()) contents.imported.push_back(std::move(imported));
    }
  }

  void add_runs(const fs::path& folder) {
    for (Observation& run : stored_runs(folder, warner())) {
      // A run is shown whole, as each kernel's share is of all its time.
      const auto is_wanted = [&](const ObservedKernel& kernel) {
        return wants(unqualified_name(kernel.name)) && wants(kernel.gpu);
      };
      if (std::ranges::any_of(run.kernels, is_wanted) || (kernel_.empty() && !gpu_))
        contents.runs.push_back(std::move(run));
    }
  }

  [[noreturn]] void refuse_empty(const fs::path& folder) const {
    if (!kernel_.empty() && !has_named_kernel_)
      throw BadInput("nothing is stored for a kernel '{}'; {}", kernel_,
                     suggest(kernel_, {seen_.begin(), seen_.end()}));
    if (!build_.empty()) throw BadInput("no build has the id '{}'; `autotune show` lists them", build_);
    if (has_imports_) {
      throw Refusal("nothing is stored for that GPU in {}; to see the imported times there, leave out --gpu",
                    folder.string());
    }
    throw Refusal(
        "nothing is stored{} in {}; run `autotune tune` first, or name another folder with --profiles",
        gpu_ ? " for that GPU" : "", folder.string());
  }

  page::Contents contents;

 private:
  /// The page repeats each warning, as its reader may not have seen the terminal.
  Warn warner() {
    return [this](const std::string& text) { warn(contents.notes.emplace_back(text)); };
  }

  bool wants(const std::string& name) {
    if (!name.empty()) seen_.insert(name);
    const bool is_named = kernel_.empty() || name == kernel_ || name.starts_with(kernel_ + '.');
    has_named_kernel_ |= is_named;
    return is_named;
  }
  [[nodiscard]] bool wants(const GpuModel& gpu) const { return !gpu_ || is_described_by(gpu, *gpu_); }

  page::Kernel& kernel_of(const std::string& name, const GpuModel& gpu) {
    const auto [place, is_new] =
        places_.try_emplace({name, gpu.name, gpu.compute_capability, gpu.sm_count}, contents.kernels.size());
    if (is_new) contents.kernels.push_back({name, gpu});
    return contents.kernels[place->second];
  }

  std::string kernel_;
  std::string build_;
  std::optional<Gpu> gpu_;
  std::set<std::string> seen_;
  std::map<std::tuple<std::string, std::string, int, int>, std::size_t> places_;  // in contents.kernels
  bool has_named_kernel_ = false;
  bool has_imports_ = false;
};

/// Replacing a link, a pipe or /dev/stdout would not write to what it stands for.
void write_page(const fs::path& file, const std::string& text) {
  require_safe_to_overwrite(file, profile_format_version);
  std::error_code ignored;
  if (!fs::is_symlink(file, ignored) && !fs::is_other(file, ignored)) return replace_file(file, text);
  const Descriptor output(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!output || !write_all(output, text)) throw BadInput("cannot write {}: {}", file.string(), error_text());
}

}  // namespace

int report(const Options& options) {
  if (options.json && options.output == "-")
    throw BadInput("--json and the page cannot share stdout; give -o a file");
  const fs::path folder = profile_folder(options.profiles);
  if (std::error_code ignored; !options.profiles.empty() && !fs::is_directory(folder, ignored))
    throw BadInput("{} is not a folder; --profiles takes the folder that tuning wrote to", folder.string());

  Gatherer gatherer(options);
  page::Contents& contents = gatherer.contents;
  if (!folder.empty()) {
    gatherer.add_profiles(folder);
    gatherer.add_trials(folder);
    if (options.build.empty()) gatherer.add_runs(folder);
  }
  // The shipped profiles would bury a user's few kernels, so they are shown only if there is nothing else.
  if (contents.empty()) {
    gatherer.add_profiles(options.installation.profiles());
    if (contents.empty()) gatherer.refuse_empty(folder);
    note(contents.notes.emplace_back(
        "Nothing in the profile folder matches, so these are the profiles that come with autotune."));
  }
  std::ranges::sort(contents.kernels, {}, [](const page::Kernel& kernel) {
    return std::tie(kernel.gpu.name, kernel.gpu.sm_count, kernel.name);
  });

  const std::string text = page::render(contents);
  if (options.output == "-") {
    print(text);
    return 0;
  }
  const fs::path file = options.output.empty() ? "autotune-report.html" : options.output;
  write_page(file, text);
  note(fmt::format("Wrote {}", file.string()));
  if (options.json) print_json({{"report", file.string()}});
  return 0;
}

}  // namespace autotune::cli
