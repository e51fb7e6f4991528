#include "engine/launch_planner.hpp"

#include <algorithm>

#include "compile/ptx.hpp"
#include "jobs/spec_validation.hpp"
#include "engine/config_space.hpp"
#include "support/errors.hpp"
#include "core/occupancy.hpp"

namespace autotune {

Lab::Lab(const Spec& the_spec, Program& the_program, const Gpu& the_gpu, Bench* the_bench)
    : spec(the_spec),
      gpu(the_gpu),
      program(the_program),
      bench(the_bench),
      geometry(the_spec, the_gpu.model.sm_count) {}

const analysis::KernelCode* Lab::code(const Compiled& function) {
  const auto [place, is_new] = decoded_.try_emplace(&function);
  if (is_new) place->second = code_of(function);
  return place->second ? &*place->second : nullptr;
}

int Lab::load(const Compiled& compiled) {
  if (const auto found = loaded_.find(&compiled); found != loaded_.end()) return found->second;
  Image image{compiled.jit_image.empty() ? compiled.cubin : compiled.jit_image,
              compiled.kernel.entry,
              {},
              compiled.function};
  for (const Buffer& buffer : spec.buffers) {
    for (const Symbol& symbol : compiled.kernel.symbols) {
      if (buffer.is_symbol && symbol.is_named(buffer.name)) image.symbols[buffer.name] = symbol.mangled;
    }
  }
  return loaded_[&compiled] = bench->load(image);
}

Lab::Candidate Lab::before_occupancy(const Setting& setting, const Values& size,
                                     std::int64_t shared_allowance) {
  Candidate candidate{{point_of(setting)}, geometry.place(setting, size, 0)};
  Trial& trial = candidate.trial;
  trial.launch = candidate.placed.launch;
  const auto fail = [&](Status status, std::string reason) {
    trial.take({status, std::move(reason), {}});
    return candidate;
  };

  const Compiled& compiled = program.function(setting);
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
  if (!candidate.placed.failure.empty() && setting.waves == 0)
    return fail(Status::unlaunchable, candidate.placed.failure);

  const std::int64_t shared_bytes = std::max<std::int64_t>(trial.launch.shared_bytes, 0);
  trial.occupancy = occupancy_of(gpu, function.resources, setting.block, shared_bytes, setting.carveout);
  if (trial.occupancy.blocks_per_sm == 0) return fail(Status::unlaunchable, trial.occupancy.obstacle);
  if (shared_bytes > 0 && shared_bytes + function.resources.static_shared_bytes > shared_allowance) {
    return fail(
        Status::unlaunchable,
        fmt::format("it needs {} bytes of shared memory, and the spec allows {}; raise \"max_shared_bytes\"",
                    shared_bytes + function.resources.static_shared_bytes, shared_allowance));
  }
  if (bench != nullptr) candidate.kernel = load(compiled);
  return candidate;
}

void Lab::size_grid(Candidate& candidate, const Values& size) const {
  Trial& trial = candidate.trial;
  const int blocks_per_sm = trial.occupancy.blocks_per_sm;
  const std::int64_t assumed_shared_bytes = trial.launch.shared_bytes;
  candidate.placed = geometry.place(trial.launch.setting, size, blocks_per_sm);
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

std::vector<Lab::Candidate> Lab::candidates(std::span<const Setting> settings, const Values& size) {
  const std::int64_t allowance = shared_allowance(spec, geometry, size, kernel());
  std::vector<Candidate> all;
  all.reserve(settings.size());
  std::vector<Candidate*> launchable;
  std::vector<Call> questions;
  for (const Setting& setting : settings) {
    Candidate& next = all.emplace_back(before_occupancy(setting, size, allowance));
    if (next.trial.status != Status::ok) continue;
    launchable.push_back(&next);
    questions.push_back({next.kernel, {}, setting.block, next.trial.launch.shared_bytes, setting.carveout});
  }
  // The description has named the limiter. The count that sizes grids is the driver's own.
  if (bench != nullptr && !questions.empty()) {
    const std::vector<int> answers = bench->blocks_per_sm(questions);
    for (std::size_t i = 0; i < launchable.size(); ++i) {
      launchable[i]->trial.occupancy.blocks_per_sm = answers.at(i);
      launchable[i]->trial.occupancy.fraction = warp_fraction(gpu, questions[i].block, answers[i]);
    }
  }
  for (Candidate* next : launchable) size_grid(*next, size);
  return all;
}

}  // namespace autotune
