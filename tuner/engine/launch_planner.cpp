#include "engine/launch_planner.hpp"

#include <algorithm>
#include <utility>

#include "core/occupancy.hpp"
#include "engine/config_space.hpp"
#include "support/errors.hpp"

namespace autotune {
namespace {

/// The space keeps to the ties of the baseline's kernel. This holds an alternative to its own, and says how a
/// block breaks them.
std::string broken_tie(const Spec& spec, const BlockAnalysis& blocks, const KernelConfig& config) {
  if (spec.alternatives.empty() || config.params.front() == spec.baseline.params.front()) return {};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const unsigned side = sides_of(config.block).at(axis);
    const unsigned tied = blocks.tied_sides.at(axis);
    if (tied != 0 && side != tied)
      return fmt::format("its code assumes that {} is {}", block_names.at(axis), tied);
    if (side > blocks.longest_sides.at(axis))
      return fmt::format("its shared memory allows a {} of at most {}", block_names.at(axis),
                         blocks.longest_sides.at(axis));
  }
  return {};
}

}  // namespace

LaunchPlanner::LaunchPlanner(const Spec& the_spec, KernelProvider& the_provider, const Gpu& the_gpu,
                             Executor* the_executor)
    : spec(the_spec),
      gpu(the_gpu),
      provider(the_provider),
      executor(the_executor),
      spec_formulas(the_spec, the_gpu.model.sm_count) {}

const analysis::KernelCode* LaunchPlanner::code(const Compiled& function) {
  const auto [place, is_new] = decoded_.try_emplace(&function);
  if (is_new) place->second = analysis::code_of(function);
  return place->second ? &*place->second : nullptr;
}

const std::vector<analysis::ArgumentUse>& LaunchPlanner::argument_uses(const Compiled& function) {
  const analysis::KernelCode* decoded = code(function);
  const auto [place, is_new] = argument_uses_.try_emplace(&function);
  if (is_new && decoded != nullptr) place->second = analysis::find_argument_uses(*decoded);
  return place->second;
}

int LaunchPlanner::load(const Compiled& compiled) {
  if (const auto found = loaded_.find(&compiled); found != loaded_.end()) return found->second;
  KernelImage image{
      compiled.jit_image.empty() ? compiled.cubin : compiled.jit_image, compiled.kernel.entry, {}};
  for (const Buffer& buffer : spec.buffers) {
    for (const Symbol& symbol : compiled.kernel.symbols) {
      if (buffer.is_symbol && symbol.is_named(buffer.name)) image.symbols[buffer.name] = symbol.mangled;
    }
  }
  return loaded_[&compiled] = executor->load(image);
}

std::string LaunchPlanner::fit_on_sm(PlannedLaunch& planned, std::int64_t shared_allowance) {
  const KernelConfig& config = planned.launch.config;
  const Compiled& compiled = provider.function(config);
  planned.function = &compiled;
  if (!compiled.ok()) return compiled.error;
  const KernelInfo& function = compiled.kernel;
  if (function.parameter_bytes != kernel().parameter_bytes)
    return "its parameters differ from the baseline's";
  if (const LaunchBounds& bounds = config.bounds;
      bounds.are_set() && function.bounds != LaunchBounds{bounds.max_threads, bounds.min_blocks})
    return "the bounds did not reach the kernel; put AUTOTUNE_BOUNDS in its own declaration, with no other "
           "bounds";
  if (function.resources.cluster != spec.rule.cluster) return "its cluster differs from the baseline's";
  if (function.syncs_grid && !spec.rule.cooperative && !spec.alternatives.empty())
    return "it synchronises its grid; set \"cooperative\": true";
  if (std::string tie = broken_tie(spec, function.blocks, config); !tie.empty()) return tie;
  if (std::string missing = missing_symbol(spec, function); !missing.empty()) return missing;
  // Only the cap can rescue a grid that is too large, and that needs the occupancy first.
  if (!planned.ok() && config.waves == 0) return planned.failure;

  const std::int64_t dynamic_bytes = std::max<std::int64_t>(planned.launch.shared_bytes, 0);
  const std::int64_t shared_bytes = dynamic_bytes + function.resources.static_shared_bytes;
  planned.occupancy = occupancy_of(gpu, function.resources, config.block, dynamic_bytes, config.carveout);
  if (planned.occupancy.blocks_per_sm == 0) return planned.occupancy.obstacle;
  if (dynamic_bytes > 0 && shared_bytes > shared_allowance) {
    return fmt::format(
        "it needs {} bytes of shared memory, and the spec allows {}; raise \"max_shared_bytes\"",
        shared_bytes, shared_allowance);
  }
  if (executor != nullptr) planned.kernel = load(compiled);
  return {};
}

void LaunchPlanner::size_grid(PlannedLaunch& planned, const Values& size) const {
  const int blocks_per_sm = planned.occupancy.blocks_per_sm;
  const std::int64_t assumed_shared_bytes = planned.launch.shared_bytes;
  const PlannedLaunch capped = spec_formulas.place(planned.launch.config, size, blocks_per_sm);
  planned.launch = capped.launch;
  planned.variables = capped.variables;
  planned.failure =
      blocks_per_sm > 0 ? capped.failure : "the driver says that an SM cannot hold one such block";

  const std::int64_t resident = std::int64_t{blocks_per_sm} * gpu.model.sm_count;
  const std::uint64_t blocks = planned.launch.grid.volume();
  if (planned.ok() && planned.launch.shared_bytes > assumed_shared_bytes)
    planned.failure = "its shared memory grows when the grid is capped";
  if (planned.ok() && spec.rule.cooperative && std::cmp_greater(blocks, resident))
    planned.failure =
        fmt::format("a cooperative grid must be resident, and {} of its {} blocks can be", resident, blocks);
}

std::vector<PlannedLaunch> LaunchPlanner::plan(std::span<const KernelConfig> configs, const Values& size) {
  const std::int64_t allowance = shared_allowance(spec, spec_formulas, size, kernel());
  std::vector<PlannedLaunch> all;
  all.reserve(configs.size());
  std::vector<PlannedLaunch*> launchable;
  std::vector<KernelCall> questions;
  for (const KernelConfig& config : configs) {
    PlannedLaunch& next = all.emplace_back(spec_formulas.place(config, size, 0));
    next.failure = fit_on_sm(next, allowance);
    if (!next.ok()) continue;
    launchable.push_back(&next);
    questions.push_back(
        {next.kernel, {}, config.block, next.launch.shared_bytes, config.carveout, spec.rule.cooperative});
  }
  // The GPU's description has named the limiter, but only the driver's own count may size a grid.
  if (executor != nullptr && !questions.empty()) {
    const std::vector<int> answers = executor->blocks_per_sm(questions);
    for (std::size_t i = 0; i < launchable.size(); ++i) {
      launchable[i]->occupancy.blocks_per_sm = answers.at(i);
      launchable[i]->occupancy.fraction = warp_fraction(gpu, questions[i].block, answers[i]);
    }
  }
  for (PlannedLaunch* next : launchable) size_grid(*next, size);
  return all;
}

std::string missing_symbol(const Spec& spec, const KernelInfo& kernel) {
  for (const Symbol& symbol : kernel.symbols) {
    const auto fills = [&](const Buffer& buffer) { return buffer.is_symbol && symbol.is_named(buffer.name); };
    if (symbol.is_initialized || std::ranges::any_of(spec.buffers, fills)) continue;
    return fmt::format(
        "{0} uses the {1} variable '{2}', which nothing fills, so it would be checked on zeros; add it to "
        "the spec, as in\n"
        "  \"symbols\": [{{\"name\": \"{2}\", \"type\": \"float32\"}}]",
        spec.kernel, symbol.is_constant ? "__constant__" : "__device__", symbol.name);
  }
  return {};
}

}  // namespace autotune
