#pragma once

#include <vector>

#include "core/gpu.hpp"

namespace autotune::device {

/// Lists the GPUs by ordinal, without creating a context. Throws Unavailable, saying why, if there is none.
std::vector<Gpu> visible_gpus();

/// Throws BadInput if there is no such ordinal.
const Gpu& pick(const std::vector<Gpu>& gpus, int device);

/// Asks NVML, which starts much sooner than CUDA but may number the GPUs differently. Returns 0 if unknown.
int likely_compute_capability(int device);

}  // namespace autotune::device
