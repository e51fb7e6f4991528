#include <unistd.h>

#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "compile/toolkit.hpp"
#include "capture/run/choice.hpp"
#include "capture/run/replays.hpp"
#include "capture/run/request.hpp"
#include "capture/run/run_file.hpp"
#include "output/observed_text.hpp"
#include "profile/profile_folder.hpp"
#include "support/files.hpp"
#include "support/foreground.hpp"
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

bool can_write(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_other(file, ignored)) return access(file.c_str(), W_OK) == 0;
  fs::path existing = fs::absolute(file).parent_path();
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  return !fs::is_directory(file, ignored) && fs::is_directory(existing, ignored) &&
         access(existing.c_str(), W_OK) == 0;
}

class ProgramRun {
 public:
  explicit ProgramRun(const Options& options)
      : options_(options),
        library_(injected_library(options.installation)),
        identity_(identify(options.program)) {
    // This is checked now, and not after the program has run for an hour.
    if (!options.output.empty() && !can_write(options.output))
      throw BadInput("cannot write {}; give --output a file in a writable folder", options.output);
    if (const fs::path folder = profile_folder(options.profiles); !folder.empty())
      stored_ = run_file(folder, options.program);
    if (options.tune_launches && (stored_.empty() || !can_write(stored_)))
      throw BadInput("there is nowhere to store the result; pass --profiles with a writable folder");

    request_ = {{},
                options.tune_launches,
                options.kernel,
                options.top,
                options.budget.empty() ? Budget{} : parse_budget(options.budget),
                options.seed,
                options.timeout,
                journal_folder().string(),
                earlier_run()};
    try {
      request_.library_dirs = Toolkit::find().library_dirs;
    } catch (const Unavailable&) {
      request_.library_dirs.clear();  // The loader may still find CUPTI, and the process reports it if not.
    }
  }

  int run() {
    Observation observation = run_once();
    for (int runs = 1; runs < options_.max_runs && may_run_again(observation); ++runs) {
      for (const ObservedKernel& kernel : observation.kernels) {
        if (kernel.tuning && kernel.tuning->verdict == Retuning::Verdict::fatal)
          note(fmt::format("autotune: {}: {}; running it again", short_kernel_name(kernel.name, 64),
                           kernel.tuning->reason));
      }
      observation = run_once();
    }
    conclude(request_, observation);
    tell(observation);
    if (!options_.output.empty()) save(options_.output, observation);
    if (!observation.kernels.empty() && !stored_.empty() && store(observation) && !options_.json)
      note(fmt::format("Saved to {}", stored_.string()));
    return ending_.status;
  }

  [[nodiscard]] int fatal_signal() const { return ending_.signal; }

 private:
  [[nodiscard]] fs::path journal_folder() const {
    const fs::path folder = cache_folder("journals");
    return !folder.empty() && can_write(folder / "journal") ? folder : stored_.parent_path() / "journals";
  }

  [[nodiscard]] Observation earlier_run() const try {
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

  Observation run_once() {
    const TemporaryFolder folder;
    write_request(folder.path(), request_);
    if (std::error_code ignored; request_.tune) fs::create_directories(request_.journals, ignored);
    ending_ = run_in_foreground(
        {options_.program,
         {},
         {{injection_variable, library_.string()}, {run_folder_variable, folder.path().string()}}});
    if (ending_.was_interrupted) {
      for (const std::string& name : journals_in(folder.path()))
        forgive_unfinished_trial({request_.journals, name, false});
    }
    Observation observation = identity_;
    observation.exit_status = ending_.status;
    observation.add(collect_observations(folder.path()));
    return observation;
  }

  [[nodiscard]] bool may_run_again(const Observation& observation) const {
    return observation.was_ended_by_trial() && !ending_.was_interrupted;
  }

  /// Merges this run with the stored one of the same program. The costs come from this run unless it was cut
  /// short, and the winners of both are kept.
  [[nodiscard]] Observation with_earlier(const Observation& latest) const {
    const Observation earlier = earlier_run();
    const bool is_cut_short =
        (ending_.was_interrupted || latest.was_ended_by_trial()) && earlier.total_us() > latest.total_us();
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

  /// Another run of the same command may have ended since this one began, so its file is read again.
  [[nodiscard]] bool store(const Observation& latest) const try {
    const FileLock lock = lock_folder(profile_folder(options_.profiles));
    return save(stored_, with_earlier(latest));
  } catch (const BadInput& error) {
    warn(error.what());
    return false;
  }

  // The program keeps its stdout, so all of this goes to stderr.
  void tell(const Observation& observation) const {
    if (options_.json) return note(format_json(json_of(observation)));
    if (!observation.kernels.empty()) {
      std::string text = format_observation(observation);
      text.pop_back();
      note('\n' + text);
    }
    for (const std::string& warning : observation.warnings) warn(warning);
    if (observation.processes == 0) {
      note(fmt::format(
          "autotune: {} used no CUDA, so nothing was measured. If it should have, check that there is a GPU "
          "and a driver, and that it passes its environment on.",
          observation.program));
    } else if (observation.kernels.empty() && observation.warnings.empty()) {
      note(fmt::format("autotune: {} started CUDA and launched no kernel", observation.program));
    }
    if (may_run_again(observation))
      note(
          "autotune: a trial ended the program before it was done. That one is never tried again: run this "
          "again, or allow that with --max-runs.");
    const auto is_named = [&](const ObservedKernel& kernel) { return matches(kernel.name, options_.kernel); };
    if (!observation.kernels.empty() && std::ranges::none_of(observation.kernels, is_named))
      warn(fmt::format("no kernel's name holds '{}'", options_.kernel));
  }

  /// A failure only warns, since the exit status must stay the program's own.
  static bool save(const fs::path& file, const Observation& observation) try {
    require_safe_to_overwrite(file, run_format_version);
    replace_file(file, format_json(json_of(observation)));
    return true;
  } catch (const BadInput& error) {
    warn(error.what());
    return false;
  }

  const Options& options_;
  fs::path library_;
  Observation identity_;
  fs::path stored_;
  RunRequest request_;
  ExitStatus ending_;
};

}  // namespace

int run(const Options& options) {
  if (options.program.empty()) throw BadInput("name the program after `--`, as in `autotune run -- ./app`");
  ProgramRun program(options);
  const int status = program.run();
  if (program.fatal_signal() != 0) die_of(program.fatal_signal());
  return status;
}

}  // namespace autotune::cli
