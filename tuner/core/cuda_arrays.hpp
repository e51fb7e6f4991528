// The CUDA arrays that hold a spec's textures and surfaces.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/spec.hpp"

namespace autotune {

/// Returns the CUarray_format that holds such elements, if a texture can.
std::optional<unsigned> array_format(Element element);

/// Describes the array of a buffer whose `shape` has these values. Throws BadInput if CUDA cannot make it.
ArrayShape array_shape(const Buffer& buffer, const std::vector<std::int64_t>& sides);

}  // namespace autotune
