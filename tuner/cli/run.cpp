#include <unistd.h>

#include <algorithm>

#include "capture/run/choice.hpp"
#include "capture/run/run_file.hpp"
#include "cli/output.hpp"
#include "cli/tune_command.hpp"
#include "cli/watched_program.hpp"
#include "gpu/query.hpp"
#include "gpu/worker/supervisor.hpp"
#include "jobs/capture_job.hpp"
#include "output/observed_text.hpp"
#include "profile/profile_folder.hpp"

namespace autotune::cli {
namespace {

bool can_write(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_other(file, ignored)) return access(file.c_str(), W_OK) == 0;
  fs::path existing = fs::absolute(file).parent_path();
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  return !fs::is_directory(file, ignored) && fs::is_directory(existing, ignored) &&
         access(existing.c_str(), W_OK) == 0;
}

/// Tunes captures one after another, each on a GPU of the model that it ran on.
class CaptureTuner final : public Progress {
 public:
  explicit CaptureTuner(const Options& options) : options_(options), inputs_(options) {}

  /// A failure is a result too, since the exit status must stay the program's own.
  Retuning tune(const Capture& capture) {
    const CapturedLaunch& launch = capture.launches.front();
    name_ = capture.name();
    show_progress(fmt::format("{}: replaying", name_));
    try {
      Executor& executor = executor_for(capture.gpu);
      CaptureJob captured(capture, executor, inputs_.compilers_for(capture), budget_of(options_, {}));
      captured.job.seed = options_.seed;
      return save_winner_and_advise(captured, autotune::tune(captured.job, executor, *this).reports.front(),
                                    options_);
    } catch (const Error& error) {
      const bool is_refusal = dynamic_cast<const Refusal*>(&error) != nullptr;
      if (!is_refusal) card_.reset();
      Retuning failure =
          untried(launch.shape, is_refusal ? Retuning::Verdict::unverifiable : Retuning::Verdict::skipped,
                  error.what());
      failure.site = launch.site;
      return failure;
    }
  }

  void advanced(const TuningStep& step) override { show_step(name_, step); }

 private:
  Executor& executor_for(const GpuModel& model) {
    if (card_ && card_->gpu().model == model) return card_->executor;
    card_.reset();
    const std::vector<Gpu> gpus = device::visible_gpus();
    const auto same = std::ranges::find(gpus, model, &Gpu::model);
    if (same == gpus.end()) throw Unavailable("it ran on {}, which autotune itself cannot see", model.name);
    const auto ordinal = static_cast<int>(same - gpus.begin());
    return card_.emplace(supervise(options_.installation.program, {ordinal}, Seconds(options_.timeout)))
        .executor;
  }

  const Options& options_;
  Inputs inputs_;
  std::optional<LockedGpu> card_;
  std::string name_;
};

/// The run is stored before each kernel, so that an interrupt loses nothing that was measured.
void tune_kernels(const Options& options, const WatchedProgram& program, Observation& seen) {
  exit_on_interrupt("`autotune show` has what was measured and tuned so far");
  CaptureTuner tuner(options);
  for (ObservedKernel& kernel : seen.kernels) {
    if (!program.wants(seen, kernel)) continue;
    (void)program.store(seen);
    const std::optional<Capture> capture = program.capture_of(kernel);
    kernel.tuning =
        capture ? tuner.tune(*capture)
                : untried(kernel.shapes.front().shape, Retuning::Verdict::skipped, why_not_captured(kernel));
  }
}

/// An applied run is not stored, so that the next one is compared with the program as it is.
void report_applied(const Options& options, const WatchedProgram& program, const Observation& seen) {
  const std::vector<AppliedKernel> kernels = compare_applied(program.earlier(), seen);
  if (options.no_measure) {
    for (const std::string& warning : seen.warnings) warn(warning);
    return;
  }
  if (options.json) {
    note(format_json(json_of(seen)));
  } else {
    if (std::string text = '\n' + format_applied(kernels); !kernels.empty())
      note(text.erase(text.size() - 1));
    program.explain(seen);
  }
  if (!options.output.empty()) save_run(options.output, seen);
  for (const AppliedKernel& compared : kernels) {
    if (!compared.is_slower() || program.ending().was_interrupted) continue;
    try {
      drop_winners(profile_folder(options.profiles), compared.kernel->winners_file);
      if (!options.json)
        warn(fmt::format("{} was slower in the program, so its winners are dropped",
                         short_kernel_name(compared.kernel->name, 64)));
    } catch (const BadInput& error) {
      warn(error.what());
    }
  }
}

ExitStatus run_and_report(const Options& options) {
  WatchedProgram program(options);
  // This is checked now, and not after the program has run for an hour.
  if (!options.output.empty() && !can_write(options.output))
    throw BadInput("cannot write {}; give --output a file in a writable folder", options.output);
  if (options.tune_launches && (program.stored_file().empty() || !can_write(program.stored_file())))
    throw BadInput("there is nowhere to store the result; pass --profiles with a writable folder");

  const TemporaryFolder captures;
  Observation seen = program.run(options.tune_launches ? captures.path() : fs::path());
  if (options.apply) {
    report_applied(options, program, seen);
    return program.ending();
  }
  if (options.tune_launches && !program.ending().was_interrupted) tune_kernels(options, program, seen);

  // The program keeps its stdout, so all of this goes to stderr.
  if (options.json) {
    note(format_json(json_of(seen)));
  } else {
    std::string text = seen.kernels.empty() ? "" : '\n' + format_observation(seen);
    if (!text.empty()) note(text.erase(text.size() - 1));
    program.explain(seen);
  }
  if (!options.output.empty()) save_run(options.output, seen);
  if (program.store(seen) && !options.json) note(fmt::format("Saved to {}", program.stored_file().string()));
  return program.ending();
}

}  // namespace

int run(const Options& options) { return end_like(run_and_report(options)); }

}  // namespace autotune::cli
