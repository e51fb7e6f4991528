#include "cli/watched_program.hpp"

#include <unistd.h>

#include <algorithm>

#include <cstdio>
#include "capture/call_site.hpp"
#include "capture/capture_file.hpp"
#include "capture/run/choice.hpp"
#include "capture/run/findings.hpp"
#include "capture/run/run_file.hpp"
#include "cli/output.hpp"
#include "compile/toolkit.hpp"
#include "profile/profile_folder.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";

fs::path injected_library(const Installation& installation) {
  if (const std::string other = environment(injection_variable); !other.empty()) {
    throw Unavailable(
        "another tool has CUPTI, and it serves one at a time: {} is {}; run without that tool, or unset it",
        injection_variable, other);
  }
  fs::path library = installation.prefix / "lib/autotune/libautotune_inject.so";
  if (!fs::exists(library))
    throw Unavailable("{} is missing; build or install all of autotune", library.string());
  return library;
}

/// The file that a word of a command names, if it is a program or a script.
std::optional<fs::path> code_named_by(const std::string& word) {
  std::vector<fs::path> places{word};
  if (word.find('/') == std::string::npos) {
    for (const fs::path folder : split(environment("PATH"), ':')) places.push_back(folder / word);
  }
  for (const fs::path& file : places) {
    constexpr std::array scripts{".py", ".jl", ".sh", ".m", ".R", ".jar"};
    const bool is_code =
        std::ranges::count(scripts, file.extension().string()) > 0 || access(file.c_str(), X_OK) == 0;
    if (is_code && is_file(file)) return file;
  }
  return std::nullopt;
}

/// Identifies a command before it runs, by its name and a stamp of the programs and scripts that it names.
Observation identify(const std::vector<std::string>& command) {
  if (command.empty()) throw BadInput("name the program after `--`, as in `autotune run -- ./app`");
  Observation run{fs::path(command.front()).filename().string()};
  std::string stamp = fs::current_path().string();
  for (const std::string& word : command) {
    const std::optional<fs::path> file = code_named_by(word);
    if (!file) continue;
    if (&word != command.data() && *file == word) run.program += ' ' + file->filename().string();
    std::error_code ignored;
    stamp += fmt::format(" {} {}", fs::file_size(*file, ignored),
                         fs::last_write_time(*file, ignored).time_since_epoch().count());
  }
  run.stamp = hash(stamp);
  return run;
}

/// Each process of the program has left its captures in a folder of its own.
std::vector<Capture> staged_captures(const fs::path& staging, std::vector<std::string>& warnings) {
  std::vector<Capture> captures;
  std::error_code error;
  for (const fs::directory_entry& process : fs::directory_iterator(staging, error)) {
    for (const fs::path& file : list_files(process.path(), ".json")) {
      try {
        captures.push_back(read_capture(file));
      } catch (const BadInput& damage) {
        warnings.push_back(fmt::format("one capture is left out: {}", damage.what()));
      }
    }
  }
  if (error)
    warnings.push_back(fmt::format("the captures in {} are gone: {}", staging.string(), error.message()));
  return captures;
}

}  // namespace

WatchedProgram::WatchedProgram(const Options& options, bool includes_frameworks)
    : options_(options),
      library_(injected_library(options.installation)),
      identity_(options.attached.empty() ? identify(options.program) : Observation{options.attached}) {
  if (const fs::path folder = profile_folder(options.profiles); !folder.empty() && options.attached.empty())
    stored_ = run_file(folder, options.program);
  request_ = {.pattern = options.kernel,
              .top = options.top,
              .includes_frameworks = includes_frameworks,
              .patience_seconds = options.patience,
              .winners_from = options.apply ? profile_folder(options.profiles) : fs::path(),
              .program = identity_.program,
              .measures = !options.no_measure,
              .earlier = earlier_run()};
  try {
    request_.library_dirs = Toolkit::find().library_dirs;
  } catch (const Unavailable&) {
    request_.library_dirs.clear();  // The loader may still find CUPTI, and the process reports it if not.
  }
}

Observation WatchedProgram::run(const fs::path& staging) {
  const TemporaryFolder folder;
  request_.capture_folder = staging;
  write_request(folder.path(), request_);
  if (options_.attached.empty()) {
    ending_ = run_in_foreground(
        {options_.program,
         {},
         {{injection_variable, library_.string()}, {run_folder_variable, folder.path().string()}}});
  } else {
    // The parent attaches the library to this folder, and sends a character once it has detached.
    print(Json(folder.path().string()).dump() + '\n');
    (void)std::getchar();
  }
  Observation seen = identity_;
  seen.exit_status = ending_.status;
  seen.add(collect_observations(folder.path()));
  if (!staging.empty()) captures_ = staged_captures(staging, seen.warnings);
  for (ObservedKernel& kernel : seen.kernels) {
    std::ranges::move(shape_findings(kernel), std::back_inserter(kernel.findings));
    if (!staging.empty() && !wants(seen, kernel)) kernel.tuning.reset();
  }
  return seen;
}

bool WatchedProgram::wants(const Observation& seen, const ObservedKernel& kernel) const {
  return is_wanted(request_, seen, kernel);
}

std::optional<Capture> WatchedProgram::capture_of(const ObservedKernel& kernel) const {
  std::optional<Capture> capture = choose_capture(captures_, kernel);
  if (!capture) return capture;
  capture->program = identity_.program;
  for (CapturedLaunch& launch : capture->launches) {
    if (launch.site.empty()) launch.site = site_in_stack(launch.stack, capture->symbol);
    launch.stack.clear();
  }
  return capture;
}

Observation WatchedProgram::earlier_run() const try {
  if (std::error_code ignored; !fs::exists(stored_, ignored)) return {};
  Observation earlier = read_run(stored_);
  return earlier.stamp == identity_.stamp ? earlier : Observation{};
} catch (const NewerFormat&) {
  throw;
} catch (const BadInput& error) {
  const fs::path aside = fs::path(stored_).concat(".damaged");
  std::error_code ignored;
  fs::rename(stored_, aside, ignored);
  warn(fmt::format("{}; it is kept as {}", error.what(), aside.string()));
  return {};
}

// Merges this run with the stored one of the same program. The costs come from this run unless it was cut
// short, and the winners of both are kept.
Observation WatchedProgram::with_earlier(const Observation& latest) const {
  const Observation earlier = earlier_run();
  const bool is_cut_short = ending_.was_interrupted && earlier.total_us() > latest.total_us();
  Observation stored = is_cut_short ? earlier : latest;
  for (ObservedKernel& kernel : stored.kernels) {
    for (const Observation* run : {&earlier, &latest}) {
      const ObservedKernel* same = run->find(kernel.gpu, kernel.symbol);
      if (same == nullptr || !same->tuning || same->registers != kernel.registers) continue;
      const bool is_news = run == &latest && !(is_cut_short && kernel.tuning && kernel.tuning->best);
      if (same->tuning->best || is_news) kernel.tuning = same->tuning;
    }
  }
  return stored;
}

// Another run of the same command may have ended since this one began, so its file is read again.
bool WatchedProgram::store(const Observation& seen) const try {
  if (seen.kernels.empty() || stored_.empty()) return false;
  const FileLock lock = lock_folder(profile_folder(options_.profiles));
  return save_run(stored_, with_earlier(seen), &lock);
} catch (const BadInput& error) {
  warn(error.what());
  return false;
}

void WatchedProgram::explain(const Observation& seen) const {
  for (const std::string& warning : seen.warnings) warn(warning);
  if (seen.processes == 0) {
    note(fmt::format(
        "autotune: {} used no CUDA, so nothing was measured. If it should have, check that there is a GPU "
        "and a driver, and that it passes its environment on.",
        seen.program));
  } else if (seen.kernels.empty() && seen.warnings.empty()) {
    note(fmt::format("autotune: {} started CUDA and launched no kernel", seen.program));
  }
  const auto is_named = [&](const ObservedKernel& kernel) { return matches(kernel.name, options_.kernel); };
  if (!seen.kernels.empty() && std::ranges::none_of(seen.kernels, is_named))
    warn(fmt::format("no kernel's name holds '{}'", options_.kernel));
}

bool save_run(const fs::path& file, const Observation& observation, const FileLock* held) try {
  require_safe_to_overwrite(file, run_format_version);
  replace_file(file, format_json(json_of(observation)), Durability::cached, held);
  return true;
} catch (const BadInput& error) {
  warn(error.what());
  return false;
}

int end_like(const ExitStatus& ending) {
  if (ending.signal != 0) die_of(ending.signal);
  return ending.status;
}

}  // namespace autotune::cli
