// A spec's search space, and the way between its points and settings.
#pragma once

#include <optional>

#include "core/compiled.hpp"
#include "engine/spec_formulas.hpp"
#include "search/space.hpp"

namespace autotune {

Point point_of(const KernelConfig& config);
KernelConfig config_of(const Spec& spec, const Point& point);

/// The config may be a stored one, with other parameters than the spec has now.
bool is_in_space(const Spec& spec, const Space& space, const KernelConfig& config);

/// Whether each value is the baseline's or one that the spec lists, wherever it lists any.
bool is_listed(const Spec& spec, const KernelConfig& config);

/// The space at one size. It refers to `spec`, `geometry` and `gpu`.
///
/// `baseline` is the baseline's function, once that is compiled. It lets the space leave out grid caps that
/// the kernel cannot cope with or that do not bind, and more shared memory than was asked for.
Space space_of(const Spec& spec, const SpecFormulas& spec_formulas, const Gpu& gpu, const Values& size,
               const KernelInfo* baseline);

/// The most shared memory, static and dynamic, that a config may use at this size.
std::int64_t shared_allowance(const Spec& spec, const SpecFormulas& spec_formulas, const Values& size,
                              const KernelInfo& baseline);

}  // namespace autotune
