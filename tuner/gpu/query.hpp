#pragma once

#include <vector>

#include "core/gpu.hpp"

namespace autotune::device {

/// By ordinal. Starts no context. Throws Unavailable, saying why, if there is none.
std::vector<Gpu> visible_gpus();

/// Throws BadInput if there is no such ordinal.
const Gpu& pick(const std::vector<Gpu>& gpus, int device);

/// A guess from NVML, which starts much sooner than CUDA but may number the GPUs differently. 0 if it has
/// none.
int likely_compute_capability(int device);

}  // namespace autotune::device
