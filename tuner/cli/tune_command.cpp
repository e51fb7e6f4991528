#include "cli/tune_command.hpp"

#include <algorithm>

#include "cli/output.hpp"
#include "cluster/shard_results.hpp"
#include "gpu/worker/supervisor.hpp"
#include "output/csv.hpp"
#include "output/header/advice.hpp"
#include "output/results_json.hpp"
#include "output/table.hpp"
#include "output/terminal.hpp"
#include "profile/lookup/origin.hpp"
#include "profile/profile_json.hpp"
#include "profile/timestamp.hpp"
#include "spec/open_fields.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

std::string progress_line(const std::string& name, const Values& size, const std::vector<Trial>& trials,
                          std::size_t planned) {
  const auto best = std::ranges::min_element(trials, {}, &Trial::time_us);
  return fmt::format("{} at {}: {}{} configs{}", name, to_string(size), trials.size(),
                     planned > 0 ? fmt::format(" of {}", planned) : "",
                     best != trials.end() && best->timing ? ", fastest " + format_time(best->time_us()) : "");
}

/// Times from a shared GPU are not worth keeping. Each part has a journal of its own, and a final has none,
/// so that none of them takes up another card's times.
Journal journal_for(const Options& options, const GpuLock& turn, const KernelProfile& entry,
                    const TuningOptions& plan) {
  if (turn.is_contended() || !plan.partial_results.empty()) return {};
  const GpuSession& session = turn.session();
  Json conditions{json_of(entry)["build"], json_of(entry.baseline.config),
                  entry.rule.cooperative,  json_of(session.gpu.model),
                  session.gpu.driver,      to_string(session.timer),
                  options.cache,           options.seed,
                  options.timeout};
  if (!plan.part.is_whole()) conditions.push_back(to_string(plan.part));
  return {cache_folder("journals"), format_json(conditions), options.fresh};
}

/// Whether the spec has a built-in kernel's name and source, be that the installed file or a copy.
bool is_built_in(const SourceKernel& kernel, const Installation& installation) {
  const SourceFile& source = kernel.unit().sources().files().front();
  const std::string name = split(kernel.spec().name, '.').front();
  const fs::path shipped = installation.kernels() / (name + ".cuh");
  return is_file(shipped) && read_source(shipped) == source.text;
}

Origin origin_of(const SourceKernel& kernel, const GpuModel& gpu, const Options& options) {
  const Spec& spec = kernel.spec();
  Origin origin;
  if (is_built_in(kernel, options.installation)) {
    // The shipped profiles are measured this way, and must say nothing of the machine.
    origin = {.kernel = spec.kernel, .built_in = split(spec.name, '.').front()};
  } else {
    std::vector<SourceText> sources;
    for (const SourceFile& file : kernel.unit().sources().files()) sources.push_back({file.path, file.text});
    std::deque<std::string> linked_texts;
    for (const std::string& path : kernel.linked_sources(gpu).paths)
      sources.push_back({path, linked_texts.emplace_back(read_source(path))});
    origin = origin_in_sources(spec.kernel, sources);
  }
  // With --source there is no spec to depart from: these flags are how its guesses are put right.
  origin.is_experiment =
      options.source.empty() && !(options.arguments.empty() && options.spec_overrides.empty());
  return origin;
}

}  // namespace

LockedGpu::LockedGpu(std::unique_ptr<Backend> worker)
    : backend(std::move(worker)), turn(*backend, warn), counters(warn) {}

TuneCommand::TuneCommand(const Options& options, Inputs& inputs)
    : options_(options), folder_(profile_folder(options.profiles)), inputs_(inputs) {
  if (options.timer == "cupti") backend_options_.timer = Timer::cupti;
  if (options.timer == "cupti" || options.counters)
    backend_options_.library_dirs = inputs.compilers().toolkit.library_dirs;
}

std::unique_ptr<Backend> TuneCommand::start_worker(int device) const {
  device::GpuBackend::Options own = backend_options_;
  own.device = device;
  return supervise(options_.installation.program, own, Seconds(options_.timeout));
}

void TuneCommand::admit(const GpuSession& session) {
  if (options_.shard.empty()) require_writable(folder_, session.gpu.model);
  note(fmt::format("{}, driver {}, {} timer, {} cache", describe(session.gpu.model), session.gpu.driver,
                   to_string(session.timer), options_.cache));
  const std::scoped_lock lock(mutex_);
  if (!first_card_) first_card_ = session;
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

TuneCommand::Result TuneCommand::fail(const std::string& why, int status) {
  const std::scoped_lock lock(mutex_);
  if (failures_.insert(why).second) note(fmt::format("autotune: {}", why));
  status_ = std::max(status_, status);
  return {std::nullopt, why};
}

TuningOptions TuneCommand::plan(const SourceKernel& kernel, const GpuModel& gpu) {
  const std::scoped_lock lock(mutex_);
  const Spec& spec = kernel.spec();
  TuningOptions plan{inputs_.sizes(spec), budget_of(options_, spec),
                     options_.cache == "cold" ? Cache::cold : Cache::warm, options_.seed};
  inputs_.forget_profiles();  // another tuner may have had its turn
  for (const StoredProfile& stored : inputs_.stored(kernel).fresh) {
    for (const SizeResult& result : stored.entry.sizes) {
      if (options_.if_needed && stored.gpu == gpu) std::erase(plan.sizes, result.size);
      for (const Winner& winner : result.winners) plan.earlier_winners.push_back(winner.config);
    }
  }
  if (!options_.fresh) plan.hints = plan.earlier_winners;
  return plan;
}

KernelResults TuneCommand::measure(SourceKernel& kernel, LockedGpu& card, const Part& part,
                                   std::span<const KernelResults> partial_results) {
  const Gpu& gpu = card.gpu();
  const std::string& name = kernel.spec().name;
  const bool is_saved = options_.shard.empty() && part.is_whole();
  const bool is_shown = is_saved || !options_.shard.empty();
  const bool is_counted = is_shown && options_.counters;

  show_progress(fmt::format("{}: compiling", name));
  require_filled(kernel.spec());
  kernel.settle(gpu);
  TuningOptions options = plan(kernel, gpu.model);
  if (options.sizes.empty()) return {};
  options.part = part;
  options.partial_results = partial_results;
  LaunchPlanner planner(kernel.spec(), kernel.provider(gpu), gpu, card.backend.get());
  if (is_shown && planner.kernel().prints)
    warn(fmt::format("{} calls printf; what it prints is dropped, and the calls are part of its time", name));

  KernelResults results;
  TuningObserver observer;
  if (is_shown) observer.warn = warn;
  observer.progress = [&](const auto&... state) { show_progress(progress_line(name, state...)); };
  observer.save = [&](const KernelProfile& entry) {
    results.entry = dated(entry);
    if (!is_saved) return;
    const fs::path file = save_entry(folder_, gpu.model, name, results.entry, warn);
    const std::scoped_lock lock(mutex_);
    saved_[describe(gpu.model)] = file;
  };
  const auto store = [&](const SizeReport& report) {
    StoredTrials trials = stored_trials(name, gpu.model, results.entry, report);
    if (is_saved) keep_trials(trials);
    return trials;
  };
  observer.finished = [&](const SizeReport& report) {
    StoredTrials trials = store(results.reports.emplace_back(report));
    if (is_shown && !is_counted) show(std::move(trials));
  };
  // Reading counters disturbs the timers, so it waits for the last size, and what is shown waits for it.
  const auto show_counted = [&] {
    for (const SizeReport& report : results.reports) show(store(report));
  };
  KernelProfile untuned = kernel.entry(gpu.model);
  untuned.origin = origin_of(kernel, gpu.model, options_);
  try {
    tune_kernel(planner, card.turn.session(), journal_for(options_, card.turn, untuned, options), untuned,
                options, observer);
    for (SizeReport& report : results.reports) {
      if (is_counted) card.counters.read(planner, options, report);
    }
  } catch (const Error&) {
    if (is_counted) show_counted();
    throw;
  }
  if (is_counted) show_counted();
  // Nobody can change the launch site of a built-in kernel.
  if (is_saved && !results.entry.is_built_in(name)) {
    const std::scoped_lock lock(mutex_);
    for (std::string& advice :
         advice_for(kernel.spec(), kernel.unit().sources(), results.entry, gpu.model.sm_count)) {
      if (std::ranges::count(advice_, advice) == 0) advice_.push_back(std::move(advice));
    }
  }
  return results;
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

  const GpuSession& card = first_card_.value();
  Json json{{"measured", true},
            {"gpu", json_of(card.gpu.model)},
            {"timer", to_string(card.timer)},
            {"cache", options_.cache},
            {"profile", saved_[describe(card.gpu.model)].string()}};
  if (!shard.empty()) json["shard"] = shard.string();
  json["results"] = Json::array();
  for (const StoredTrials& result : results_) {
    Json& item = json["results"].emplace_back(json_of(result.kernel, result.report));
    if (!options_.all_devices) continue;
    item["gpu"] = json_of(result.gpu);
    item["profile"] = saved_[describe(result.gpu)].string();
  }
  print_json(json);
  return status_;
}

}  // namespace autotune::cli
