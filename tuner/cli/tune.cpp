#include <algorithm>

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "cli/untimed.hpp"
#include "device/query.hpp"
#include "engine/tuning.hpp"
#include "engine/turn.hpp"
#include "model/architectures.hpp"
#include "report/results_json.hpp"
#include "report/table.hpp"
#include "report/terminal.hpp"
#include "store/profile_json.hpp"
#include "worker/supervisor.hpp"

namespace autotune::cli {
namespace {

std::string progress_line(const std::string& name, const Values& size, const std::vector<Trial>& trials,
                          std::size_t planned) {
  const auto best = std::ranges::min_element(trials, {}, &Trial::time_us);
  return fmt::format("{} at {}: {}{} configs{}", name, to_string(size), trials.size(),
                     planned > 0 ? fmt::format(" of {}", planned) : "",
                     best != trials.end() && best->timing ? ", fastest " + format_time(best->time_us()) : "");
}

/// A run of `tune` on a GPU that is open.
class TuneRun {
 public:
  TuneRun(const Options& options, Inputs& inputs, Bench& bench)
      : options_(options),
        inputs_(inputs),
        bench_(bench),
        folder_(profile_folder(options.profiles)),
        turn_(bench, warn) {}

  int run() {
    const Session& session = turn_.session();
    require_writable(folder_, session.gpu.model);
    std::deque<SourceKernel>& kernels = inputs_.kernels(session.gpu);
    note(fmt::format("{}, driver {}, {} timer, {} cache", describe(session.gpu.model), session.gpu.driver,
                     to_string(session.timer), options_.cache));
    int status = 0;
    for (SourceKernel& kernel : kernels) {
      try {
        tune(kernel);
      } catch (const Refusal& refusal) {
        note(fmt::format("autotune: {}", refusal.what()));
        status = std::max(status, Refusal::exit_status);
      } catch (const BadInput& error) {
        if (kernels.size() == 1) throw;
        note(fmt::format("autotune: {}", error.what()));
        status = BadInput::exit_status;
      }
    }
    if (!saved_.empty()) note(fmt::format("Saved to {}", saved_.string()));
    if (options_.json) {
      print_json({{"measured", true},
                  {"gpu", json_of(session.gpu.model)},
                  {"timer", to_string(session.timer)},
                  {"cache", options_.cache},
                  {"profile", saved_.string()},
                  {"results", std::move(results_)}});
    }
    return status;
  }

 private:
  TuningOptions plan(const SourceKernel& kernel) {
    const Spec& spec = kernel.spec();
    TuningOptions plan{inputs_.sizes(spec), budget_of(options_, spec),
                       options_.cache == "cold" ? Cache::cold : Cache::warm, options_.seed};
    inputs_.forget_profiles();  // another tuner may have had its turn
    for (const auto& [gpu, entry, file] : inputs_.stored(kernel).fresh) {
      for (const SizeResult& result : entry.sizes) {
        if (options_.if_needed && gpu == turn_.session().gpu.model) std::erase(plan.sizes, result.size);
        for (const Winner& winner : result.winners) plan.earlier_winners.push_back(winner.setting);
      }
    }
    if (!options_.fresh) plan.hints = plan.earlier_winners;
    return plan;
  }

  /// Times from a shared GPU are not worth keeping.
  [[nodiscard]] Journal journal_for(const Entry& entry) const {
    if (turn_.is_contended()) return {};
    const Session& session = turn_.session();
    const Json conditions{json_of(entry)["build"], json_of(entry.baseline.setting),
                          entry.rule.cooperative,  json_of(session.gpu.model),
                          session.gpu.driver,      to_string(session.timer),
                          options_.cache,          options_.seed,
                          options_.timeout};
    return {cache_folder("journals"), format_json(conditions), options_.fresh};
  }

  void tune(SourceKernel& kernel) {
    const Gpu& gpu = turn_.session().gpu;
    const std::string& name = kernel.spec().name;
    show_progress(fmt::format("{}: compiling", name));
    kernel.settle(gpu);
    const TuningOptions options = plan(kernel);
    if (options.sizes.empty()) return;
    Lab lab(kernel.spec(), kernel.program(gpu), gpu, &bench_);
    if (lab.kernel().prints)
      warn(fmt::format("{} calls printf; what it prints is dropped, and the calls are part of its time",
                       name));

    TuningObserver observer;
    observer.warn = warn;
    observer.progress = [&](const auto&... state) { show_progress(progress_line(name, state...)); };
    observer.save = [&](const Entry& entry) { saved_ = save_entry(folder_, gpu.model, name, entry, warn); };
    observer.finished = [&](const SizeReport& report) {
      if (options_.json) {
        results_.push_back(json_of(name, report));
      } else {
        print(format_report(name, report) + '\n');
      }
    };
    const Entry untuned = kernel.entry(gpu.model);
    if (const Entry entry =
            tune_kernel(lab, turn_.session(), journal_for(untuned), untuned, options, observer);
        entry.tuned_build) {
      note(
          fmt::format("A program has one build, and the fastest across sizes is that of {}. `autotune "
                      "generate --defines` prints its flags.",
                      to_string(entry.tuned_build->setting)));
    }
  }

  const Options& options_;
  Inputs& inputs_;
  Bench& bench_;
  fs::path folder_;
  Turn turn_;
  fs::path saved_;
  Json::array_t results_;
};

void start_compiles(const Options& options, Inputs& inputs, const Gpu& gpu) {
  for (SourceKernel& kernel : inputs.kernels(gpu)) {
    const Values size = inputs.sizes(kernel.spec()).front();
    if (!options.if_needed) kernel.prefetch(gpu, size, budget_of(options, kernel.spec()));
  }
}

}  // namespace

int tune(const Options& options) {
  Inputs inputs(options);
  if (!options.gpu.empty())
    return tune_untimed(options, inputs, describe_gpu(options.gpu), "--gpu describes a GPU and uses none");

  device::GpuBench::Options bench_options{options.device,
                                          options.timer == "cupti" ? Timer::cupti : Timer::graph};
  if (bench_options.timer == Timer::cupti)
    bench_options.library_dirs = inputs.workshop().toolkit.library_dirs;
  const std::unique_ptr<Bench> bench =
      supervise(options.installation.program, bench_options, Seconds(options.timeout));
  // The worker's context takes longer to start than most kernels take to compile.
  if (const auto likely = describe_architecture(device::likely_compute_capability(options.device)))
    start_compiles(options, inputs, *likely);

  Gpu gpu;
  try {
    gpu = bench->open().gpu;
  } catch (const Unavailable& error) {
    if (options.require_gpu) throw Unavailable("there is no usable GPU: {}", error.what());
    return tune_untimed(options, inputs, default_gpu(),
                        fmt::format("there is no usable GPU ({})", error.what()));
  }
  start_compiles(options, inputs, gpu);
  return TuneRun(options, inputs, *bench).run();
}

}  // namespace autotune::cli
