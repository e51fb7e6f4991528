// Generates <tuned/NAME.hpp>, which compiles a kernel's winners into a program as constexpr tables, so that
// the program need not find a profile at run time. Pass a TunedVariant for each variant of the spec to
// generate_header.
//
// A winner is valid only for the macros and register limit that it was tuned with, so the header has an #if
// branch for each stored build. A file compiled with other macros, or with -G, gets no winners.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compile/program_macros.hpp"
#include "core/spec.hpp"
#include "profile/lookup/tuned_bounds.hpp"
#include "profile/profile.hpp"

namespace autotune {

struct TunedVariant {
  const Spec* spec;
  std::vector<StoredProfile> entries;  // fresh ones, and an empty one for each stale GPU
  MacroValues default_macros{};  // These hold in a file that defines none before it includes the header.
  /// With another value of one of these, the kernel needs another block.
  std::set<std::string> block_macros{};
};

/// Turns "scale.float" into "tuned::scale::float_".
std::string qualified_name(const std::string& kernel);

/// `bounds` is from `settle_bounds`, on the same entries. Throws BadInput if a kernel's name cannot be made a
/// C++ name.
std::string generate_header(const std::vector<TunedVariant>& variants,
                            const BoundsByArchitecture& bounds = {});

/// Returns the config whose macros and register limit a program should be built with. It is the fastest
/// across sizes on `gpu` (or on the first stored GPU, if null) if all variants agree on it, and else the
/// baseline.
KernelConfig best_build(const std::vector<TunedVariant>& variants, const GpuModel* gpu);

/// Returns the macro definitions by which the header knows that a file is compiled as `build`.
Values definitions_of(const Spec& spec, const KernelConfig& build);

}  // namespace autotune
