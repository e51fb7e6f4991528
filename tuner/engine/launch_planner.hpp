#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/kernel_code.hpp"
#include "engine/spec_formulas.hpp"
#include "compile/source_provider.hpp"
#include "core/backend.hpp"

namespace autotune {

/// Turns settings into launches: compiles, asks for the occupancy, sizes the grid and packs the arguments.
class Lab {
 public:
  /// With no `bench`, the occupancy comes from the GPU's description, and nothing can be launched.
  Lab(const Spec& spec, Program& program, const Gpu& gpu, Bench* bench);

  struct Candidate {
    Trial trial;  // ok, if it can be launched
    Geometry::Placed placed;
    int kernel = 0;
    const Compiled* function = nullptr;
  };

  std::vector<Candidate> candidates(std::span<const Setting> settings, const Values& size);
  Candidate candidate(const Setting& setting, const Values& size) {
    return candidates({&setting, 1}, size).front();
  }

  [[nodiscard]] Call call(const Candidate& candidate) const {
    return geometry.call(candidate.placed, candidate.kernel);
  }

  /// The baseline's function.
  [[nodiscard]] const KernelInfo& kernel() const { return program.function(spec.baseline).kernel; }

  /// The instructions of a function, or null if it has no PTX.
  const analysis::KernelCode* code(const Compiled& function);

  const Spec& spec;
  const Gpu& gpu;
  Program& program;
  Bench* const bench;
  const Geometry geometry;

 private:
  Candidate before_occupancy(const Setting& setting, const Values& size, std::int64_t shared_allowance);
  void size_grid(Candidate& candidate, const Values& size) const;
  int load(const Compiled& compiled);

  std::map<const Compiled*, int> loaded_;
  std::map<const Compiled*, std::optional<analysis::KernelCode>> decoded_;
};

}  // namespace autotune
