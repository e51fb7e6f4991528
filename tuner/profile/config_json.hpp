// A config, a size and a GPU, to and from JSON. Profiles, trials, captures and the output all share these.
#pragma once

#include "profile/profile.hpp"
#include "support/field.hpp"

namespace autotune {

Json json_of(const Dims& dims);
Json json_of(const Values& values);
Json json_of(const KernelConfig& config);
Json json_of(const LaunchBounds& bounds);
Json json_of(const GpuModel& gpu);

Dims read_dims(const Field& field);
/// Reads a number, or the name of a type or a constant.
NamedValue read_parameter_value(const std::string& name, const Field& field);
BlockFreedom read_block_freedom(const Field& field);
/// Reads the optional "bounds" of a config.
LaunchBounds read_bounds(const Field& config);
GpuModel read_gpu(const Field& field);

}  // namespace autotune
