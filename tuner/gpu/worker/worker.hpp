// The worker is the child process that owns the CUDA context. supervisor.hpp starts it and replaces it.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "gpu/gpu_backend.hpp"
#include "support/channel.hpp"

namespace autotune {

/// The argument that makes the `autotune` program this helper.
inline constexpr std::string_view worker_command = "internal-worker";

/// Sets the variables that the driver reads. Call it before any thread starts.
void set_worker_environment();

using BackendFactory =
    std::function<std::unique_ptr<Backend>(device::GpuBackend::Options, device::GpuBackend::Watchdog)>;

/// Runs requests on the backend that `make_backend` gives, until the channel closes, a kernel faults, or a
/// released worker has been idle for a minute.
void serve_backend(Channel& channel, const BackendFactory& make_backend);

}  // namespace autotune
