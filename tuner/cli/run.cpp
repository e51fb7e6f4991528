#include <unistd.h>

#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "compile/toolkit.hpp"
#include "observe/choice.hpp"
#include "observe/request.hpp"
#include "report/observed_text.hpp"
#include "store/run_file.hpp"
#include "system/files.hpp"
#include "system/foreground.hpp"
#include "system/hash.hpp"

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

/// What is known of a command before it runs: its name, and a stamp of the program and its script.
Observation identify(const std::vector<std::string>& command) {
  Observation run{fs::path(command.front()).filename().string()};
  std::string stamp = fs::current_path().string();
  for (std::size_t i = 0; i < std::min<std::size_t>(command.size(), 2); ++i) {
    std::error_code error;
    if (!fs::is_regular_file(command[i], error)) continue;
    if (i > 0) run.program += ' ' + fs::path(command[i]).filename().string();
    stamp += fmt::format(" {} {}", fs::file_size(command[i], error),
                         fs::last_write_time(command[i], error).time_since_epoch().count());
  }
  run.stamp = hash(stamp);
  return run;
}

bool can_write(const fs::path& file) {
  std::error_code ignored;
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
    // Said now, and not after the program has run for an hour.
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
      request_.library_dirs.clear();  // the loader may know CUPTI, and a process that finds none says so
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
    if (!observation.kernels.empty() && !stored_.empty() && save(stored_, with_earlier_advice(observation)) &&
        !options_.json)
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
    ending_ = run_in_foreground(
        {options_.program,
         {},
         {{injection_variable, library_.string()}, {run_folder_variable, folder.path().string()}}});
    Observation observation = identity_;
    observation.exit_status = ending_.status;
    observation.add(collect_observations(folder.path()));
    return observation;
  }

  [[nodiscard]] bool may_run_again(const Observation& observation) const {
    return observation.was_ended_by_trial() && !ending_.was_interrupted;
  }

  /// A later run of an unchanged program must not lose the winners of kernels that it did not tune.
  [[nodiscard]] Observation with_earlier_advice(Observation observation) const {
    for (ObservedKernel& kernel : observation.kernels) {
      const ObservedKernel* earlier = request_.earlier.find(kernel.gpu, kernel.symbol);
      if (!kernel.tuning && earlier != nullptr && earlier->tuning && earlier->tuning->best)
        kernel.tuning = earlier->tuning;
    }
    return observation;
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

  /// The program's exit status is not ours to change.
  static bool save(const fs::path& file, const Observation& observation) try {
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
  Ending ending_;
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
