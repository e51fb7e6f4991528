#include "engine/launch_proofs.hpp"

#include <algorithm>
#include <array>

#include "engine/bounds_search.hpp"
#include "profile/profile.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

bool tells_kernel_its_launch(const std::vector<Argument>& arguments) {
  return std::ranges::any_of(arguments, [](const Argument& argument) {
    const auto is_told = [&](const char* name) { return mentions(argument.value, name); };
    const bool is_expression = argument.kind == Argument::Kind::expression;
    return (is_expression &&
            std::ranges::any_of(std::array{"block_x", "block_y", "block_z", "grid_x", "grid_y", "grid_z"},
                                is_told)) ||
           tells_kernel_its_launch(argument.fields);
  });
}

}  // namespace

bool is_proved_block_change(const LaunchPlanner& planner, const KernelConfig& config) {
  const KernelConfig& baseline = planner.spec.baseline;
  // A capture's bounds are put on the same PTX, whereas the compiler may make other PTX of a source with
  // them.
  const KernelConfig same_ptx = planner.spec.is_captured ? with_bounds(config, {}) : config;
  // Threads that wait for each other through global memory may rely on sharing a warp or a block.
  const bool may_part_partners = planner.kernel().may_wait && config.block != baseline.block;
  return config.params == baseline.params && same_function(planner.spec.rule, same_ptx, baseline) &&
         !may_part_partners &&
         (planner.kernel().blocks.proves(config.block, baseline.block) ||
          (config.bounds.are_set() && config.block == baseline.block)) &&
         !tells_kernel_its_launch(planner.spec.arguments);
}

bool runs_same_threads(const LaunchPlanner& planner, const Launch& launch, const Values& size) {
  const Launch baseline = planner.spec_formulas.place(planner.spec.baseline, size, 0).launch;
  return is_proved_block_change(planner, launch.config) &&
         threads_of(launch.grid, launch.config.block) == threads_of(baseline.grid, baseline.config.block);
}

bool can_replace_in_program(const LaunchPlanner& planner, const Trial& trial, const Trial& baseline,
                            const Values& size) {
  const KernelInfo& kernel = planner.kernel();
  const KernelConfig& config = trial.launch.config;
  // If this kernel waits for another, that one may need all the room that the baseline leaves on an SM.
  const bool may_starve_partner =
      kernel.may_wait && (trial.resources.registers > baseline.resources.registers ||
                          trial.resources.static_shared_bytes > baseline.resources.static_shared_bytes);
  return runs_same_threads(planner, trial.launch, size) && !may_starve_partner &&
         !planner.spec.rule.cooperative && planner.spec.rule.cluster == Dims{} &&
         trial.launch.shared_bytes == baseline.launch.shared_bytes &&
         (config.block == baseline.launch.config.block || kernel.blocks.freedom == BlockFreedom::any) &&
         (!config.bounds.are_set() || kernel.is_self_contained) &&
         !loses_needed_residency(kernel, trial.occupancy, baseline.occupancy);
}

}  // namespace autotune
