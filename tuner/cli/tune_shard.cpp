#include "cli/output.hpp"
#include "cli/tune_command.hpp"
#include "cluster/shard_results.hpp"
#include "profile/profile_json.hpp"
#include "support/hash.hpp"

namespace autotune::cli {
namespace {

Json space_json(const Spec& spec) {
  Json space{spec.block, spec.waves, spec.carveout, spec.max_registers, spec.where, spec.max_shared_bytes};
  for (const Parameter& parameter : spec.params) space.push_back(parameter.values);
  return space;
}

/// Describes what all shards must agree on. The description holds no path, and needs no compile.
Json describe_job(const Options& options, Inputs& inputs, const Gpu& gpu) {
  Json names;
  Json builds;
  Json spaces;
  Json sizes;
  Json budgets;
  for (const SourceKernel& kernel : inputs.kernels(gpu)) {
    const Spec& spec = kernel.spec();
    const Budget budget = budget_of(options, spec);
    names.push_back(spec.name);
    builds.push_back(json_of(kernel.untuned_profile(spec, gpu.model)));
    spaces.push_back(space_json(spec));
    for (const Values& size : inputs.sizes(spec)) sizes[spec.name].push_back(json_of(size));
    budgets.push_back({budget.configs, budget.seconds});
  }
  const auto digest = [](const Json& json) { return hash(format_json(json)); };
  return {{"command", "tune"},      {"version", AUTOTUNE_VERSION}, {"gpu", json_of(gpu.model)},
          {"kernels", names},       {"builds", digest(builds)},    {"spaces", digest(spaces)},
          {"sizes", digest(sizes)}, {"budgets", digest(budgets)},  {"seed", options.seed},
          {"cache", options.cache}, {"timer", options.timer}};
}

}  // namespace

int tune_shard(const Options& options, Inputs& inputs, TuneCommand& run, LockedGpu& card) {
  const Gpu& gpu = card.gpu();
  Shard shard{parse_part(options.shard), describe_job(options, inputs, gpu), Json::object(), {}};
  shard.origin = shard_path(options.output, shard.part, shard.job);

  std::deque<SourceKernel>& kernels = inputs.kernels(gpu);
  for (const Task& task : tasks_of(shard.part, kernels.size())) {
    const std::string& name = kernels[task.kernel].spec().name;
    if (!task.part.is_whole()) note(fmt::format("{}: part {} of its space", name, to_string(task.part)));
    const auto [results, failure] = run.tune(kernels[task.kernel], card, task.part);
    shard.results[name] =
        results ? shard_result(name, gpu.model, *results, shard.folder()) : shard_failure(failure);
  }
  write_shard(shard);
  return run.finish(shard.origin);
}

}  // namespace autotune::cli
