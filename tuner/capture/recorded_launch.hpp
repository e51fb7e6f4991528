// Captures a launch that never runs, for the Python package. Each framework packs a kernel's arguments in its
// own way. So the framework makes the launch itself, into a stream that is being recorded as a graph, and the
// graph's node then has the very bytes that the kernel would get.
//
//     capture_recorded_launch({.launch = [&](CUstream stream) { ... }, .code = {cubin, ptx}}, folder);
#pragma once

#include <cuda.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "capture/capture.hpp"

namespace autotune {

struct LaunchToRecord {
  std::function<void(CUstream)> launch;  // It launches one kernel into that stream.
  std::vector<std::string_view> code;    // as in Capture
  CUstream callers_stream = nullptr;
  std::map<std::uint64_t, Element> array_types{};  // as in CapturedLaunch
  std::vector<std::uint64_t> addresses_in_code{};  // Numba compiles in the address of a global array.
};

/// Whether work in the stream would go into a graph, or would break a graph that is being recorded.
bool is_recording_graph(CUstream stream);

/// The model of the current context's GPU. Throws Unavailable if there is no context.
const GpuModel& current_gpu_model();

/// Waits for the current device, and makes `folder` a capture of the launch, with no results. It writes
/// nothing to the GPU. Neither the caller's stream nor a blocking one may be recording a graph. Throws
/// Refusal if the folder has no room, and Unavailable if the driver fails.
void capture_recorded_launch(const LaunchToRecord& request, const std::filesystem::path& folder);

}  // namespace autotune
