#include "cli/untimed.hpp"

#include <algorithm>

#include "cli/output.hpp"
#include "engine/untimed_trials.hpp"
#include "output/csv.hpp"
#include "output/results_json.hpp"
#include "output/terminal.hpp"
#include "profile/profile_json.hpp"
#include "spec/open_fields.hpp"

namespace autotune::cli {
namespace {

/// "best" is the stored winner, if there is one. It is kept apart from the trials, as it was not measured
/// now.
Json untimed_result(LaunchPlanner& planner, const SizeReport& report, const StoredProfile* stored) {
  Json json = json_of(planner.spec.name, report);
  if (stored == nullptr) return json;
  const auto result = std::ranges::find(stored->profile.sizes, report.size, &SizeResult::size);
  if (result == stored->profile.sizes.end() || result->winners.empty()) return json;
  const Winner& winner = result->winners.front();
  json["best"] = json_of(planner.plan(winner.config, report.size).untimed_trial());
  json["stored"] = {{"time_us", winner.timing.time_us},
                    {"baseline_us", result->baseline.time_us},
                    {"profile", stored->file}};
  return json;
}

}  // namespace

int tune_untimed(const Options& options, Inputs& inputs, const Gpu& gpu, const std::string& why) {
  Json::array_t results;
  TrialsFolder trials;
  for (SourceKernel& kernel : inputs.kernels(gpu)) {
    if (options.if_needed) continue;
    const std::vector<Values> sizes = inputs.sizes(kernel.spec());
    require_filled(kernel.spec());
    kernel.provider(gpu).use_only_nvcc();
    if (options.json || options.csv) kernel.prefetch(gpu, sizes.front(), {.configs = 1});
    const Spec spec = kernel.resolve(gpu);
    const auto [fresh, stale, for_lookups] = inputs.stored(kernel, spec);
    const auto found = std::ranges::find(fresh, gpu.model, &StoredProfile::gpu);
    const StoredProfile* stored = found == fresh.end() ? nullptr : &*found;
    for (const SourceKernel::Stale& entry : stale) {
      if (entry.stored.gpu == gpu.model) warn(describe_stale(spec.name, entry));
    }

    LaunchPlanner planner(spec, kernel.provider(gpu), gpu, nullptr);
    for (const Values& size : sizes) {
      if (options.json) {
        results.push_back(
            untimed_result(planner, untimed_report(planner, size, budget_of(options, spec)), stored));
      } else if (options.csv) {
        trials.measured.push_back({.kernel = spec.name,
                                   .gpu = gpu.model,
                                   .report = untimed_report(planner, size, budget_of(options, spec))});
      } else {
        (void)untimed_report(planner, size, {1});
      }
    }
    if (options.json || options.csv) continue;
    print(fmt::format("{} on {}, by block size; not timed\n{}{}\n", spec.name, describe(gpu.model),
                      format_occupancy(untimed_block_trials(planner, sizes.front())),
                      format_block_freedom(planner.kernel().blocks.freedom, planner.kernel().blocks.reason)));
    if (stored != nullptr) print(fmt::format("Stored: {}\n", format_entry(spec.name, *stored)));
  }
  if (options.json)
    print_json({{"measured", false}, {"gpu", json_of(gpu.model)}, {"results", std::move(results)}});
  if (options.csv) print(format_csv(trials));
  note(fmt::format("Nothing was timed and nothing was written: {}.", why));
  return 0;
}

}  // namespace autotune::cli
