#pragma once

#include <filesystem>
#include <memory>

#include "core/backend.hpp"
#include "gpu/gpu_backend.hpp"
#include "support/process.hpp"

namespace autotune {

/// Returns a Backend that runs a GpuBackend in a worker process, so that tuning survives bad kernels. If a
/// kernel faults or hangs, its call is reported as failed, and a new worker reloads the kernels and the
/// workload. Each such failure costs the start of a CUDA context.
///
/// The worker starts at once, so that its context comes up while the caller compiles. `program` is the
/// `autotune` executable, and `timeout` is for one launch.
///
/// A `borrowed` worker serves first, and its context may be up already. At the end it is given back, with its
/// buffers and kernels freed.
std::unique_ptr<Backend> supervise(const std::filesystem::path& program,
                                   const device::GpuBackend::Options& options, Seconds timeout,
                                   std::unique_ptr<HelperProcess> borrowed = nullptr);

}  // namespace autotune
