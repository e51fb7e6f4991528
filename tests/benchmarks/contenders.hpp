// The ways to launch each built-in kernel.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "stream_timer.hpp"
#include "workspace.hpp"

namespace autotune::benchmarks {

/// By name, those that apply of:
///   usual     256, 16 x 16 or 8 x 8 x 4 threads and a full grid
///   api       the block from cudaOccupancyMaxPotentialBlockSize and a full grid
///   api_grid  that block, and at most the grid from the same call
///   tuned     the launcher in autotune_kernels.hpp
///   copy      cudaMemcpyAsync of one input
using Contenders = std::map<std::string, Launch>;

/// `kernel` is a name such as "add" or "image_logic.u8c1", and `size` follows its spec's axes.
Contenders contenders_for(const std::string& kernel, const std::vector<int>& size, const Workspace& memory);

/// The `add` kernel, for the runtime's C functions.
const void* add_kernel();

}  // namespace autotune::benchmarks
