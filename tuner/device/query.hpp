#pragma once

#include <vector>

#include "model/gpu.hpp"

namespace autotune::device {

/// By ordinal. Starts no context. Throws Unavailable, saying why, if there is none.
std::vector<Gpu> visible_gpus();

}  // namespace autotune::device
