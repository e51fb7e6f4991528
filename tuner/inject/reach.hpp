// Whether a launch can be replayed unseen, and what must be saved first. Each throws Refusal, with the
// reason, if not.
#pragma once

#include <vector>

#include "inject/calls.hpp"
#include "inject/inventory.hpp"
#include "observe/reshaping.hpp"

namespace autotune::inject {

/// Needs no wait for the GPU.
void require_replayable(const LaunchCall& call, CUfunction function, const Inventory& inventory);

/// The GPU must be idle.
std::vector<Allocation> memory_for(const LaunchCall& call, CUfunction function, const Inventory& inventory,
                                   cudaStream_t stream);

Intercepted describe(const LaunchCall& call, CUfunction function, const Gpu& gpu);

}  // namespace autotune::inject
