// Blocks per SM and what limits them, from cuda_occupancy.h. Needs no GPU.
#pragma once

#include <cstdint>

#include "core/gpu.hpp"

namespace autotune {

/// `shared_bytes` is the dynamic part, taken as opted in. A `carveout` of -1 is the driver's default.
Occupancy occupancy_of(const Gpu& gpu, const Resources& kernel, Dims block, std::int64_t shared_bytes,
                       int carveout = -1);

/// The share of an SM's warps that `blocks_per_sm` such blocks fill.
double warp_fraction(const Gpu& gpu, Dims block, int blocks_per_sm);

}  // namespace autotune
