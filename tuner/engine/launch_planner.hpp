#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/argument_uses.hpp"
#include "analysis/kernel_code.hpp"
#include "core/executor.hpp"
#include "core/kernel_provider.hpp"
#include "engine/spec_formulas.hpp"

namespace autotune {

/// Turns a config into a launch at one size. It gets the config's function, checks that an SM can hold its
/// block, and sizes the grid, which may depend on the occupancy.
///
///     LaunchPlanner planner(spec, provider, gpu, &executor);
///     const PlannedLaunch planned = planner.plan(config, size);
///     if (planned.ok()) calls.push_back(planner.spec_formulas.call(planned));
///
/// With no executor, the occupancy comes from the GPU's description, and nothing can be launched.
class LaunchPlanner {
 public:
  LaunchPlanner(const Spec& spec, KernelProvider& provider, const Gpu& gpu, Executor* executor);

  /// Plans several configs with one occupancy query to the GPU.
  std::vector<PlannedLaunch> plan(std::span<const KernelConfig> configs, const Values& size);
  PlannedLaunch plan(const KernelConfig& config, const Values& size) {
    return plan({&config, 1}, size).front();
  }

  /// The baseline's function.
  [[nodiscard]] const KernelInfo& kernel() const { return provider.function(spec.baseline).kernel; }

  /// The instructions of a function, or null if it has no PTX.
  const analysis::KernelCode* code(const Compiled& function);
  /// What a function does with its arguments. It is empty if the function has no PTX.
  const std::vector<analysis::ArgumentUse>& argument_uses(const Compiled& function);

  const Spec& spec;
  const Gpu& gpu;
  KernelProvider& provider;
  Executor* const executor;
  const SpecFormulas spec_formulas;

 private:
  /// Finds the function and its occupancy. Returns why it cannot be launched, or an empty string.
  std::string fit_on_sm(PlannedLaunch& planned, std::int64_t shared_allowance);
  void size_grid(PlannedLaunch& planned, const Values& size) const;
  int load(const Compiled& compiled);

  std::map<const Compiled*, int> loaded_;
  std::map<const Compiled*, std::optional<analysis::KernelCode>> decoded_;
  std::map<const Compiled*, std::vector<analysis::ArgumentUse>> argument_uses_;
};

/// Returns an error message if the kernel uses a device variable that nothing fills, or else an empty string.
std::string missing_symbol(const Spec& spec, const KernelInfo& kernel);

}  // namespace autotune
