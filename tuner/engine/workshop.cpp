#include "engine/workshop.hpp"

#include <algorithm>

#include "engine/conformance.hpp"
#include "engine/knobs.hpp"
#include "engine/survey.hpp"
#include "model/architectures.hpp"

namespace autotune {

Workshop::Workshop(Installation its_installation, unsigned jobs)
    : installation(std::move(its_installation)),
      toolkit(Toolkit::find()),
      pool(installation.program, cache_folder("cubins"), jobs) {}

SourceKernel::SourceKernel(Spec spec, Workshop& workshop)
    : spec_(std::move(spec)),
      workshop_(workshop),
      unit_(spec_, workshop.toolkit, workshop.installation.headers()) {
  settle_baseline(spec_);
}

Program& SourceKernel::program(const Gpu& gpu) {
  return programs_.try_emplace(gpu.architecture(), unit_, workshop_.pool, gpu.architecture()).first->second;
}

void SourceKernel::prefetch(const Gpu& gpu, const Values& size, const Budget& budget) {
  constexpr std::size_t most_compiles = 64;
  Program& compiler = program(gpu);
  compiler.prefetch(spec_.baseline);
  if (budget.configs > 0) return;
  const Geometry geometry(spec_, gpu.model.sm_count);
  Space space = space_of(spec_, geometry, gpu, size, nullptr);
  if (std::ranges::none_of(space.knobs,
                           [](const Knob& knob) { return knob.compiled && knob.values.size() > 1; }))
    return;
  for (const Setting& setting : list_if_small(spec_, space, most_compiles)) compiler.prefetch(setting);
}

const KernelInfo& SourceKernel::baseline_function(const Gpu& gpu) {
  const Compiled& compiled = program(gpu).function(spec_.baseline);
  unit_.require(compiled, spec_.baseline);
  return compiled.kernel;
}

void SourceKernel::settle(const Gpu& gpu) {
  const KernelInfo& kernel = baseline_function(gpu);
  check_arguments(spec_, kernel);
  settle_symbols(spec_, kernel, unit_.sources());
  adopt_limits(spec_, kernel);
  check_macros(spec_, unit_.sources(), program(gpu));
}

void SourceKernel::settle_rule() {
  // sm_90 is the first with clusters, and every supported toolkit has it.
  if (may_have_limits(unit_.sources())) adopt_limits(spec_, baseline_function(describe_gpu("sm_90")));
}

Entry SourceKernel::entry(const GpuModel& gpu) const {
  return {unit_.fingerprint(Gpu{gpu}.architecture()), spec_.rule, {spec_.baseline}};
}

}  // namespace autotune
