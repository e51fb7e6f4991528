// The child process that owns a CUDA context.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "gpu/gpu_backend.hpp"
#include "support/channel.hpp"

namespace autotune {

/// The argument that makes the `autotune` program this helper.
inline constexpr std::string_view worker_command = "internal-worker";

using BenchFactory =
    std::function<std::unique_ptr<Bench>(device::GpuBench::Options, device::GpuBench::Watchdog)>;

/// Runs requests on the bench that `make_bench` gives, until the channel closes or a kernel faults.
void serve_bench(Channel& channel, const BenchFactory& make_bench);

}  // namespace autotune
