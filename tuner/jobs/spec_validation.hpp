// Checks a spec against the compiled kernel, before anything is launched. Failures throw BadInput.
#pragma once

#include "compile/source_unit.hpp"
#include "compile/sources.hpp"
#include "core/compiled.hpp"
#include "core/kernel_provider.hpp"
#include "core/spec.hpp"

namespace autotune {

/// Checks the count, sizes and types of the arguments.
void check_arguments(const Spec& spec, const KernelInfo& kernel);

/// Throws BadInput if an alternative is no kernel, or has other parameters than the baseline.
void check_alternatives(const Spec& spec, const SourceUnit& unit, KernelProvider& provider);

/// Throws BadInput if a type or a constant that a parameter ranges over is a macro.
void check_named_values(const Spec& spec, const Sources& sources);

/// Checks the symbols, and gives one with no "count" the whole variable.
Spec with_symbol_counts(Spec spec, const KernelInfo& kernel, const Sources& sources);

/// Takes from the kernel what a spec does not say: its cluster, whether it is cooperative, and a smaller
/// default baseline if __launch_bounds__ rules the usual one out.
Spec with_kernel_limits(Spec spec, const KernelInfo& kernel);
/// Whether with_kernel_limits could change anything, judging by the source text alone.
bool may_have_limits(const Sources& sources);

/// Shrinks a default baseline that "where" rules out, and caps a cooperative one.
Spec with_allowed_baseline(Spec spec);

/// Checks that each macro changes the compiled code.
void check_macros(const Spec& spec, const Sources& sources, KernelProvider& provider);

/// The parameters that neither the kernel's name nor any expression uses.
std::vector<std::string> unused_parameters(const Spec& spec);

}  // namespace autotune
