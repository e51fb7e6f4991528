// From a spec and its fresh entries to <tuned/NAME.hpp>.
#pragma once

#include <string>
#include <vector>

#include "core/spec.hpp"
#include "profile/profile.hpp"

namespace autotune {

struct TunedVariant {
  const Spec* spec;
  std::vector<StoredProfile> entries;  // fresh ones, and empty ones for stale GPUs
};

/// "tuned::scale::float_", of "scale.float".
std::string qualified_name(const std::string& kernel);

/// Throws BadInput for a name that C++ cannot take.
std::string generate_header(const std::vector<TunedVariant>& variants);

/// The setting whose macros and register limit a program should be built with: the one that is fastest across
/// sizes on `gpu` (on the first stored GPU, if null), where every variant agrees. Otherwise the baseline.
KernelConfig best_build(const std::vector<TunedVariant>& variants, const GpuModel* gpu);

/// The definitions, as NAME and VALUE, by which the header knows that a file is compiled as `build`.
Values definitions_of(const Spec& spec, const KernelConfig& build);

}  // namespace autotune
