#include "engine/launch_planner.hpp"

#include <algorithm>

#include "compile/ptx.hpp"
#include "core/occupancy.hpp"
#include "engine/config_space.hpp"
#include "jobs/spec_validation.hpp"
#include "support/errors.hpp"

namespace autotune {

LaunchPlanner::LaunchPlanner(const Spec& the_spec, KernelProvider& the_provider, const Gpu& the_gpu,
                             Backend* the_backend)
    : spec(the_spec),
      gpu(the_gpu),
      provider(the_provider),
      backend(the_backend),
      spec_formulas(the_spec, the_gpu.model.sm_count) {}

const analysis::KernelCode* LaunchPlanner::code(const Compiled& function) {
  const auto [place, is_new] = decoded_.try_emplace(&function);
  if (is_new) place->second = code_of(function);
  return place->second ? &*place->second : nullptr;
}

int LaunchPlanner::load(const Compiled& compiled) {
  if (const auto found = loaded_.find(&compiled); found != loaded_.end()) return found->second;
  KernelImage image{compiled.jit_image.empty() ? compiled.cubin : compiled.jit_image,
                    compiled.kernel.entry,
                    {},
                    compiled.function};
  for (const Buffer& buffer : spec.buffers) {
    for (const Symbol& symbol : compiled.kernel.symbols) {
      if (buffer.is_symbol && symbol.is_named(buffer.name)) image.symbols[buffer.name] = symbol.mangled;
    }
  }
  return loaded_[&compiled] = backend->load(image);
}

LaunchPlanner::Candidate LaunchPlanner::before_occupancy(const KernelConfig& config, const Values& size,
                                                         std::int64_t shared_allowance) {
  Candidate candidate{{point_of(config)}, spec_formulas.place(config, size, 0)};
  Trial& trial = candidate.trial;
  trial.launch = candidate.placed.launch;
  const auto fail = [&](Status status, std::string reason) {
    trial.take({status, std::move(reason), {}});
    return candidate;
  };

  const Compiled& compiled = provider.function(config);
  candidate.function = &compiled;
  if (!compiled.ok()) return fail(Status::compile_error, compiled.error);
  const KernelInfo& function = compiled.kernel;
  trial.resources = function.resources;
  if (function.parameter_bytes != kernel().parameter_bytes)
    return fail(Status::unlaunchable, "its parameters differ from the baseline's");
  if (function.resources.cluster != spec.rule.cluster)
    return fail(Status::unlaunchable, "its cluster differs from the baseline's");
  if (std::string missing = missing_symbol(spec, function); !missing.empty())
    return fail(Status::unlaunchable, missing);
  // Only the cap can rescue a grid that is too large, and that needs the occupancy first.
  if (!candidate.placed.failure.empty() && config.waves == 0)
    return fail(Status::unlaunchable, candidate.placed.failure);

  const std::int64_t shared_bytes = std::max<std::int64_t>(trial.launch.shared_bytes, 0);
  trial.occupancy = occupancy_of(gpu, function.resources, config.block, shared_bytes, config.carveout);
  if (trial.occupancy.blocks_per_sm == 0) return fail(Status::unlaunchable, trial.occupancy.obstacle);
  if (shared_bytes > 0 && shared_bytes + function.resources.static_shared_bytes > shared_allowance) {
    return fail(
        Status::unlaunchable,
        fmt::format("it needs {} bytes of shared memory, and the spec allows {}; raise \"max_shared_bytes\"",
                    shared_bytes + function.resources.static_shared_bytes, shared_allowance));
  }
  if (backend != nullptr) candidate.kernel = load(compiled);
  return candidate;
}

void LaunchPlanner::size_grid(Candidate& candidate, const Values& size) const {
  Trial& trial = candidate.trial;
  const int blocks_per_sm = trial.occupancy.blocks_per_sm;
  const std::int64_t assumed_shared_bytes = trial.launch.shared_bytes;
  candidate.placed = spec_formulas.place(trial.launch.config, size, blocks_per_sm);
  trial.launch = candidate.placed.launch;

  std::string failure = candidate.placed.failure;
  const std::int64_t resident = std::int64_t{blocks_per_sm} * gpu.model.sm_count;
  if (blocks_per_sm == 0) failure = "the driver says that an SM cannot hold one such block";
  if (failure.empty() && trial.launch.shared_bytes > assumed_shared_bytes)
    failure = "its shared memory grows when the grid is capped";
  if (failure.empty() && spec.rule.cooperative && std::cmp_greater(trial.launch.grid.volume(), resident)) {
    failure = fmt::format("a cooperative grid must be resident, and {} of its {} blocks can be", resident,
                          trial.launch.grid.volume());
  }
  if (!failure.empty()) trial.take({Status::unlaunchable, failure, {}});
}

std::vector<LaunchPlanner::Candidate> LaunchPlanner::candidates(std::span<const KernelConfig> configs,
                                                                const Values& size) {
  const std::int64_t allowance = shared_allowance(spec, spec_formulas, size, kernel());
  std::vector<Candidate> all;
  all.reserve(configs.size());
  std::vector<Candidate*> launchable;
  std::vector<KernelCall> questions;
  for (const KernelConfig& config : configs) {
    Candidate& next = all.emplace_back(before_occupancy(config, size, allowance));
    if (next.trial.status != Status::ok) continue;
    launchable.push_back(&next);
    questions.push_back({next.kernel, {}, config.block, next.trial.launch.shared_bytes, config.carveout});
  }
  // The description has named the limiter. The count that sizes grids is the driver's own.
  if (backend != nullptr && !questions.empty()) {
    const std::vector<int> answers = backend->blocks_per_sm(questions);
    for (std::size_t i = 0; i < launchable.size(); ++i) {
      launchable[i]->trial.occupancy.blocks_per_sm = answers.at(i);
      launchable[i]->trial.occupancy.fraction = warp_fraction(gpu, questions[i].block, answers[i]);
    }
  }
  for (Candidate* next : launchable) size_grid(*next, size);
  return all;
}

}  // namespace autotune
