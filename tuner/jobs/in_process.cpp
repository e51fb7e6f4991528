// Implements autotune::tune. It captures the call, and runs the usual engine on that, with the trials in a
// worker.
#include <cstring>

#include <autotune/lookup.hpp>
#include <autotune/tune.hpp>

#include "engine/spec_formulas.hpp"
#include "engine/tune.hpp"
#include "gpu/gpu_lock.hpp"
#include "gpu/inspect.hpp"
#include "gpu/query.hpp"
#include "gpu/worker/supervisor.hpp"
#include "jobs/invocation.hpp"
#include "jobs/launch_replay.hpp"
#include "jobs/spec_validation.hpp"
#include "profile/lookup/binary.hpp"
#include "profile/lookup/origin.hpp"
#include "profile/lookup/registry.hpp"
#include "profile/profile_folder.hpp"
#include "profile/profile_json.hpp"
#include "support/folders.hpp"
#include "support/hash.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Finds the `autotune` program that runs the trials: the one that came with the library, or else the one on
/// PATH.
fs::path worker_program(const char* installed) {
  fs::path program = fs::path(installed).lexically_normal();
  if (!is_file(program)) program = "autotune";
  std::string found;
  try {
    found = trim(run({{program, "--version"}}).output);
  } catch (const Unavailable& error) {
    found = error.what();
  }
  if (found == "autotune " AUTOTUNE_VERSION) return program;
  throw Unavailable(
      "autotune::tune runs its trials in the program `autotune`, of version {}, and found: {}; put "
      "that version on PATH",
      AUTOTUNE_VERSION, found);
}

void refuse_host_pointers(const std::string& name, const detail::Invocation& invocation,
                          const std::vector<DeclaredBuffer>& declared, const Gpu& gpu) {
  const char* fix = gpu.addresses_host_memory
                        ? "this GPU can use it, but only you know its length, so declare it as a buffer"
                        : "pass memory from cudaMalloc or cudaMallocManaged";
  for (std::size_t i = 0; i < invocation.arguments.size(); ++i) {
    const void* pointer = nullptr;
    if (invocation.arguments[i].is_pointer)
      std::memcpy(static_cast<void*>(&pointer), invocation.arguments[i].bytes.data(), sizeof pointer);
    // The end of a range is just past its allocation.
    if (pointer == nullptr || device::is_reachable(pointer) ||
        device::is_reachable(static_cast<const char*>(pointer) - 1))
      continue;
    const auto holds_pointer = [&](const DeclaredBuffer& buffer) {
      return reinterpret_cast<std::uintptr_t>(pointer) - buffer.range.address <= buffer.range.bytes;
    };
    if (gpu.addresses_host_memory && std::ranges::any_of(declared, holds_pointer)) continue;
    throw BadInput("argument {} of {} is a host pointer ({}); {}", i + 1, name, pointer, fix);
  }
}

Shape baseline_shape(const Spec& spec, const Gpu& gpu) {
  const PlannedLaunch baseline =
      SpecFormulas(spec, gpu.model.sm_count).place(spec.baseline, spec.sizes.front(), 0);
  if (baseline.failure.empty()) return shape_of(baseline.launch);
  throw BadInput("the baseline of {} ({}) cannot be launched: {}", spec.name, to_string(spec.baseline),
                 baseline.failure);
}

KernelResults tune_call(Spec spec, const Capture& capture, const std::vector<DeclaredBuffer>& declared,
                        const KernelProfile& entry, Executor& executor) {
  CapturedKernel kernel(capture, executor);
  const LaunchReplay replay(capture, kernel, executor, declared);
  Spec replayed = replay.spec_of(capture.launches.front());
  spec.arguments = std::move(replayed.arguments);
  spec.buffers = std::move(replayed.buffers);
  spec.textures = std::move(replayed.textures);
  spec.is_captured = true;
  if (may_overrun_shared_array(kernel.own().kernel, spec.baseline.block))
    spec.where.push_back(fmt::format("block_x * block_y * block_z <= {}", spec.baseline.block.volume()));
  Progress quiet;
  return tune({spec, &kernel, entry, spec.sizes, spec.budget}, executor, quiet);
}

}  // namespace

Result detail::tune(const std::string& name, const TuneRequest& request, const Invocation& invocation) {
  Spec spec = launch_spec(name, request);
  const std::vector<DeclaredBuffer> declared = declared_buffers(request);
  const std::vector<Gpu> gpus = device::visible_gpus();
  const device::RelaxedCaptureMode relaxed;
  const int ordinal = device::idle_current_device();
  const Gpu& gpu = gpus.at(static_cast<std::size_t>(ordinal));
  spec = with_kernel_limits(
      spec, {.resources = device::resources_of(invocation.kernel, gpu, invocation.architectures)});
  refuse_host_pointers(name, invocation, declared, gpu);
  const fs::path folder = profile_folder(request.profiles);
  require_writable(folder, gpu.model);

  const fs::path binary = binary_at(invocation.kernel);
  KernelProfile entry{.rule = spec.rule, .origin = origin_in_binary(binary)};
  entry.build = {in_process_compiler,
                 gpu.architecture(),
                 {},
                 {{"program", entry.origin.files.begin()->second}},
                 hash(to_string(spec.baseline))};
  constexpr Seconds launch_timeout(10);
  const TemporaryFolder data;
  // The worker starts while the memory is copied.
  std::unique_ptr<Backend> worker = supervise(worker_program(invocation.program), {ordinal}, launch_timeout);
  const Capture capture = capture_call(invocation, baseline_shape(spec, gpu), declared, gpu, data.path());
  const GpuLock lock(std::move(worker), warn_on_stderr);
  Executor executor(lock.backend(), lock.session());
  const KernelResults results = tune_call(spec, capture, declared, entry, executor);
  const SizeReport& report = results.reports.front();
  save_kernel_profile(folder, gpu.model, name, results.profile, warn_on_stderr);
  forget_profiles(folder);

  const Size size = spec.rule.axis_values(spec.sizes.front());
  return {find_selector(name, request.profiles, {}, build_id(entry), {})
              .checked(ordinal, size, static_cast<int>(spec.rule.axes.size())),
          report.trials[report.best].time_us(), report.trials[report.baseline].time_us()};
}

}  // namespace autotune
