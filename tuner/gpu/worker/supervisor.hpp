#pragma once

#include <filesystem>
#include <memory>

#include "core/backend.hpp"
#include "gpu/gpu_backend.hpp"
#include "support/channel.hpp"

namespace autotune {

/// Returns a Backend that runs a GpuBackend in a worker process, so that tuning survives bad kernels. If a
/// kernel faults or hangs, its call is reported as failed, and a new worker reloads the kernels and the
/// workload. Each such failure costs the start of a CUDA context.
///
/// The worker starts at once, so that its context comes up while the caller compiles. `program` is the
/// `autotune` executable, and `timeout` is for one launch.
std::unique_ptr<Backend> supervise(const std::filesystem::path& program,
                                   const device::GpuBackend::Options& options, Seconds timeout);

}  // namespace autotune
