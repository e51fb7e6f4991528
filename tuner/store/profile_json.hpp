// The parts of a profile, to and from JSON. docs/profiles.md describes the format.
#pragma once

#include "model/profile.hpp"
#include "store/field.hpp"

namespace autotune {

inline constexpr int profile_format_version = 1;

Json json_of(const Dims& dims);
Json json_of(const Values& values);
Json json_of(const Setting& setting);
Json json_of(const GpuModel& gpu);
Json json_of(const Entry& entry);

GpuModel read_gpu(const Field& field);
/// Whatever it returns is safe to look up and to write into a header.
Entry read_entry(const Field& field);
Dims read_dims(const Field& field);

}  // namespace autotune
