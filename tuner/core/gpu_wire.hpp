// How the values that both the compile servers and the GPU worker use cross between processes.
#pragma once

#include "core/gpu.hpp"
#include "support/wire.hpp"

namespace autotune {
AUTOTUNE_WIRE(Dims, v.x, v.y, v.z)
AUTOTUNE_WIRE(Resources, v.registers, v.static_shared_bytes, v.local_bytes, v.barriers, v.max_threads,
              v.cluster)
}  // namespace autotune
