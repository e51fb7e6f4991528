#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/kernel_code.hpp"
#include "compile/source_provider.hpp"
#include "core/backend.hpp"
#include "engine/spec_formulas.hpp"

namespace autotune {

/// Turns settings into launches: compiles, asks for the occupancy, sizes the grid and packs the arguments.
class LaunchPlanner {
 public:
  /// With no `bench`, the occupancy comes from the GPU's description, and nothing can be launched.
  LaunchPlanner(const Spec& spec, KernelProvider& provider, const Gpu& gpu, Backend* backend);

  struct Candidate {
    Trial trial;  // ok, if it can be launched
    SpecFormulas::Placed placed;
    int kernel = 0;
    const Compiled* function = nullptr;
  };

  std::vector<Candidate> candidates(std::span<const KernelConfig> configs, const Values& size);
  Candidate candidate(const KernelConfig& config, const Values& size) {
    return candidates({&config, 1}, size).front();
  }

  [[nodiscard]] KernelCall call(const Candidate& candidate) const {
    return spec_formulas.call(candidate.placed, candidate.kernel);
  }

  /// The baseline's function.
  [[nodiscard]] const KernelInfo& kernel() const { return provider.function(spec.baseline).kernel; }

  /// The instructions of a function, or null if it has no PTX.
  const analysis::KernelCode* code(const Compiled& function);

  const Spec& spec;
  const Gpu& gpu;
  KernelProvider& provider;
  Backend* const backend;
  const SpecFormulas spec_formulas;

 private:
  Candidate before_occupancy(const KernelConfig& config, const Values& size, std::int64_t shared_allowance);
  void size_grid(Candidate& candidate, const Values& size) const;
  int load(const Compiled& compiled);

  std::map<const Compiled*, int> loaded_;
  std::map<const Compiled*, std::optional<analysis::KernelCode>> decoded_;
};

}  // namespace autotune
