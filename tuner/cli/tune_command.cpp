#include "cli/tune_command.hpp"

#include <algorithm>
#include <cmath>

#include "capture/run/run_file.hpp"
#include "cli/output.hpp"
#include "cluster/shard_results.hpp"
#include "cluster/shard_space.hpp"
#include "gpu/worker/supervisor.hpp"
#include "jobs/capture_job.hpp"
#include "jobs/spec_job.hpp"
#include "output/csv.hpp"
#include "output/header/advice.hpp"
#include "output/observed_text.hpp"
#include "output/results_json.hpp"
#include "output/table.hpp"
#include "output/terminal.hpp"
#include "profile/profile_json.hpp"
#include "profile/timestamp.hpp"
#include "support/text.hpp"

namespace autotune::cli {

/// Saves each size as it is decided, and shows it. Several GPUs may search parts of one kernel, and only the
/// whole of it is saved or shown. A shard shows its part, and saves nothing.
class TuneCommand::KernelProgress final : public Progress {
 public:
  KernelProgress(TuneCommand& command, std::string name, GpuModel gpu, const Part& part)
      : is_saved(command.options_.shard.empty() && part.is_whole()),
        is_shown(part.is_whole() || !command.options_.shard.empty()),
        waits_for_counters(is_shown && command.options_.counters),
        command_(command),
        name_(std::move(name)),
        gpu_(std::move(gpu)) {}

  void advanced(const TuningStep& step) override {
    show_step(fmt::format("{} at {}", name_, to_string(step.size)), step);
  }

  void profile_changed(const KernelProfile& profile) override {
    results.profile = dated(profile);
    if (!is_saved) return;
    const fs::path file = save_kernel_profile(command_.folder_, gpu_, name_, results.profile, cli::warn);
    const std::scoped_lock lock(command_.mutex_);
    command_.saved_[describe(gpu_)] = file;
  }

  void size_finished(const SizeReport& report) override {
    publish(results.reports.emplace_back(report), is_shown && !waits_for_counters);
  }

  void warn(const std::string& text) override {
    if (is_shown) cli::warn(text);
  }

  /// Shows the sizes that were held back for their hardware counters, whether or not those were read.
  void finish() const {
    for (const SizeReport& report : results.reports) {
      if (waits_for_counters) publish(report, true);
    }
  }

  const bool is_saved;
  const bool is_shown;
  const bool waits_for_counters;
  KernelResults results;

 private:
  void publish(const SizeReport& report, bool shows) const {
    const bool is_tuned = report.needed_budget == 0;
    StoredTrials trials = is_tuned ? stored_trials(name_, gpu_, results.profile, report)
                                   : StoredTrials{.kernel = name_, .gpu = gpu_, .report = report};
    if (is_saved && is_tuned) command_.keep_trials(trials);
    if (shows) command_.show(std::move(trials));
  }

  TuneCommand& command_;
  std::string name_;
  GpuModel gpu_;
};

void show_step(const std::string& title, const TuningStep& step) {
  std::string text = title + (step.is_verifying ? ": verifying" : ": searching");
  if (std::isfinite(step.fastest_us)) text += ", fastest " + format_time(step.fastest_us);
  if (step.seconds_left >= 1) text += fmt::format(", about {:.0f} s left", step.seconds_left);
  show_progress(text, step.screened, step.planned);
}

LockedGpu::LockedGpu(std::unique_ptr<Backend> worker)
    : lock(std::move(worker), warn), executor(lock.backend(), lock.session()), counters(warn) {}

TuneCommand::TuneCommand(const Options& options, Inputs& inputs)
    : options_(options), folder_(profile_folder(options.profiles)), inputs_(inputs) {
  if (options.progress_lines) show_progress_as_lines();
  if (options.timer == "cupti") backend_options_.timer = Timer::cupti;
  if (options.timer == "cupti" || options.counters)
    backend_options_.library_dirs = inputs.compilers().toolkit.library_dirs;
}

std::unique_ptr<Backend> TuneCommand::start_worker(int device) const {
  device::GpuBackend::Options own = backend_options_;
  own.device = device;
  std::unique_ptr<HelperProcess> lent;
  if (const std::vector<int>& worker = options_.lent_worker; !worker.empty() && !options_.all_devices)
    lent = std::make_unique<HelperProcess>(worker.at(0), Descriptor(worker.at(1)));
  return supervise(options_.installation.program, own, Seconds(options_.timeout), std::move(lent));
}

void TuneCommand::admit(const GpuSession& session) {
  if (options_.shard.empty()) require_writable(folder_, session.gpu.model);
  note(fmt::format("{}, driver {}, {} timer, {} cache", describe(session.gpu.model), session.gpu.driver,
                   to_string(session.timer), options_.cache));
  const std::scoped_lock lock(mutex_);
  if (!first_session_) first_session_ = session;
}

TuneCommand::Result TuneCommand::tune(SourceKernel& kernel, LockedGpu& card, const Part& part,
                                      std::span<const KernelResults> partial_results) {
  try {
    return {measure(kernel, card, part, partial_results), {}};
  } catch (const Refusal& refusal) {
    return fail(refusal.what(), Refusal::exit_status);
  } catch (const BadInput& error) {
    if (const std::scoped_lock lock(mutex_); inputs_.kernels(card.gpu()).size() == 1) throw;
    return fail(error.what(), BadInput::exit_status);
  }
}

void TuneCommand::tune(const Capture& capture, LockedGpu& card) try {
  show_progress(fmt::format("{}: replaying", capture.name()));
  CaptureJob captured(capture, card.executor, inputs_.compilers_for(capture), budget_of(options_, {}));
  apply_flags(captured.job);
  const Retuning advice =
      save_winner_and_advise(captured, run_job(captured.job, card).reports.front(), options_);
  if (options_.json) capture_advice_[results_.size() - 1] = advice;
  if (!options_.json && !options_.csv) print(format_advice(capture.name(), advice) + '\n');
} catch (const Refusal& refusal) {
  (void)fail(refusal.what(), Refusal::exit_status);
}

TuneCommand::Result TuneCommand::fail(const std::string& why, int status) {
  const std::scoped_lock lock(mutex_);
  if (failures_.insert(why).second) note(fmt::format("autotune: {}", why));
  status_ = std::max(status_, status);
  return {std::nullopt, why};
}

void TuneCommand::apply_flags(Job& job) const {
  job.budget = budget_of(options_, job.spec);
  job.cache = options_.cache == "cold" ? Cache::cold : Cache::warm;
  job.seed = options_.seed;
}

Job TuneCommand::job_for(SourceKernel& kernel, const Gpu& gpu) {
  Job job = job_from_spec(kernel, gpu, options_.installation);
  apply_flags(job);
  // With --source, --arg and --set correct the inferred spec, so they do not make the run an experiment.
  job.profile.origin.is_experiment =
      options_.source.empty() && !(options_.arguments.empty() && options_.spec_overrides.empty());

  const std::scoped_lock lock(mutex_);
  job.sizes = inputs_.sizes(job.spec);
  inputs_.forget_profiles();  // Another tuner may have saved results while this one waited for the GPU.
  const std::vector<StoredProfile> stored = inputs_.stored(kernel, job.spec).fresh;
  use_stored_results(job, stored);
  if (options_.if_needed) skip_stored_sizes(job, stored, gpu.model);
  if (options_.fresh) job.hints.clear();
  return job;
}

KernelResults TuneCommand::measure(SourceKernel& kernel, LockedGpu& card, const Part& part,
                                   std::span<const KernelResults> partial_results) {
  const std::string& name = kernel.spec().name;
  const GpuModel& gpu = card.gpu().model;
  show_progress(fmt::format("{}: compiling", name));
  Job job = job_for(kernel, card.gpu());
  if (job.sizes.empty()) return {};
  job.narrow_space = [&](Space space) { return shard_space(std::move(space), job.spec, part); };
  job.partial_results = partial_results;
  if (!part.is_whole())
    job.bounds = BoundsSearch::none;  // The bounds are searched around the winner of all parts.

  KernelResults results = run_job(job, card, part);

  // Parts can be joined only if each has every size.
  if (const SizeReport& last = results.reports.back();
      last.needed_budget > 0 && !(options_.shard.empty() && part.is_whole()))
    throw Refusal("{} at {}: {}", name, to_string(last.size), last.lack_of_time());

  // Nobody can change the launch site of a built-in kernel.
  const KernelProfile& profile = results.profile;
  if (options_.shard.empty() && part.is_whole() && !profile.sizes.empty() && !profile.is_built_in(name)) {
    const std::scoped_lock lock(mutex_);
    for (std::string& advice : advice_for(job.spec, kernel.unit().sources(), profile, gpu.sm_count)) {
      if (std::ranges::count(advice_, advice) == 0) advice_.push_back(std::move(advice));
    }
  }
  return results;
}

KernelResults TuneCommand::run_job(Job& job, LockedGpu& card, const Part& part) {
  const std::string& name = job.spec.name;
  // Times from a shared GPU are not worth keeping. Each part has a journal of its own, and the race that
  // joins the parts has none, so that no GPU resumes from another's times.
  const bool keeps_journal = !card.lock.is_contended() && job.partial_results.empty();
  const Journal journal = keeps_journal ? open_journal(job, card.lock.session(),
                                                       {options_.timeout, to_string(part)}, options_.fresh)
                                        : Journal();
  job.journal = &journal;

  KernelProgress progress(*this, name, card.gpu().model, part);
  if (progress.waits_for_counters) job.counters = &card.counters;
  if (job.provider->function(job.spec.baseline).kernel.prints)
    progress.warn(
        fmt::format("{} calls printf; what it prints is dropped, and the calls are part of its time", name));
  try {
    progress.results.reports = autotune::tune(job, card.executor, progress).reports;
  } catch (const Error&) {
    progress.finish();
    throw;
  }
  progress.finish();
  return progress.results;
}

void TuneCommand::keep_trials(const StoredTrials& trials) const try {
  save_trials(folder_, trials);
} catch (const BadInput& error) {
  warn(fmt::format("{}; the profile is saved, but not these trials", error.what()));
}

void TuneCommand::show(StoredTrials trials) {
  const std::scoped_lock lock(mutex_);
  if (options_.json || options_.csv) {
    results_.push_back(std::move(trials));
    return;
  }
  const std::string title =
      options_.all_devices ? fmt::format("{} on {}", trials.kernel, trials.gpu.name) : trials.kernel;
  print(format_report(title, trials.report) + '\n');
}

int TuneCommand::finish(const fs::path& shard) {
  for (const auto& [gpu, file] : saved_) note(fmt::format("Saved to {}", file.string()));
  if (!shard.empty()) note(fmt::format("Saved shard {} to {}", options_.shard, shard.string()));
  for (const std::string& advice : advice_) note(advice);
  if (options_.all_devices) {
    std::ranges::stable_sort(results_, {}, [](const StoredTrials& result) {
      return std::pair(describe(result.gpu), result.kernel);
    });
  }
  if (options_.csv) print(format_csv({results_, {}}));
  if (!options_.json) return status_;

  const GpuSession& card = first_session_.value();
  Json json{{"measured", true},
            {"gpu", json_of(card.gpu.model)},
            {"timer", to_string(card.timer)},
            {"cache", options_.cache},
            {"profile", saved_[describe(card.gpu.model)].string()}};
  if (!shard.empty()) json["shard"] = shard.string();
  json["results"] = Json::array();
  for (const StoredTrials& result : results_) {
    Json& item = json["results"].emplace_back(json_of(result.kernel, result.report));
    if (const auto advice = capture_advice_.find(json["results"].size() - 1); advice != capture_advice_.end())
      item["advice"] = advice_json(advice->second);
    if (!options_.all_devices) continue;
    item["gpu"] = json_of(result.gpu);
    item["profile"] = saved_[describe(result.gpu)].string();
  }
  print_json(json);
  return status_;
}

}  // namespace autotune::cli
