#pragma once

#include <filesystem>
#include <memory>

#include "core/backend.hpp"
#include "gpu/gpu_backend.hpp"
#include "support/channel.hpp"

namespace autotune {

/// A bench whose work runs in a worker process. A kernel that faults or hangs costs that worker: the call
/// gets the blame, and a new worker takes up the same kernels and workload.
///
/// The worker starts at once, so that its context comes up while the caller compiles.
/// `program` is the `autotune` executable, and `timeout` is for one launch.
std::unique_ptr<Backend> supervise(const std::filesystem::path& program,
                                   const device::GpuBackend::Options& options, Seconds timeout);

}  // namespace autotune
