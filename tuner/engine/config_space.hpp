// Builds a spec's search space, and converts between its points and configs.
#pragma once

#include <optional>

#include "core/compiled.hpp"
#include "engine/spec_formulas.hpp"
#include "search/space.hpp"

namespace autotune {

Point point_of(const KernelConfig& config);
KernelConfig config_of(const Spec& spec, const Point& point);

/// Whether the space has the config, which may be a stored one with other parameters than the spec has now.
bool is_in_space(const Spec& spec, const Space& space, const KernelConfig& config);

/// Whether each value is the baseline's or one that the spec lists, wherever it lists any.
bool is_listed(const Spec& spec, const KernelConfig& config);

/// Returns the space at one size. It keeps references to `spec`, `spec_formulas`, `gpu` and `baseline`.
///
/// `baseline` is the baseline's function, or null before that is compiled. With it, the space leaves out
/// blocks and grid caps that the kernel cannot handle, and caps too large to change the grid.
Space space_of(const Spec& spec, const SpecFormulas& spec_formulas, const Gpu& gpu, const Values& size,
               const KernelInfo* baseline);

/// The most shared memory, static and dynamic, that a config may use at this size.
std::int64_t shared_allowance(const Spec& spec, const SpecFormulas& spec_formulas, const Values& size,
                              const KernelInfo& baseline);

}  // namespace autotune
