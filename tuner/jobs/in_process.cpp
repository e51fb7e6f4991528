// Implements autotune::tune. It runs the usual engine on the caller's function, in the caller's CUDA context.
#include <cstring>

#include <autotune/lookup.hpp>
#include <autotune/tune.hpp>

#include "engine/tune.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/gpu_lock.hpp"
#include "gpu/inspect.hpp"
#include "gpu/query.hpp"
#include "jobs/invocation.hpp"
#include "jobs/journaled_backend.hpp"
#include "jobs/spec_validation.hpp"
#include "profile/lookup/binary.hpp"
#include "profile/lookup/origin.hpp"
#include "profile/lookup/registry.hpp"
#include "profile/profile_folder.hpp"
#include "profile/profile_json.hpp"
#include "support/folders.hpp"
#include "support/hash.hpp"

namespace autotune {
namespace {

class LoadedKernel final : public KernelProvider {
 public:
  LoadedKernel(const void* function, const Resources& resources) {
    compiled_.function = function;
    compiled_.kernel.resources = resources;
    // Its PTX is not available, so assume that it handles any block and grid, and rely on verification.
    compiled_.kernel.blocks.block_rank = 3;
    compiled_.kernel.blocks.reads_grid_size = true;
  }

  const Compiled& function(const KernelConfig& /*config*/) override { return compiled_; }

 private:
  Compiled compiled_;
};

void refuse_host_pointers(const Spec& spec, const detail::TuneRequest& request,
                          const detail::Invocation& invocation) {
  constexpr const char* fix = "pass memory from cudaMalloc or cudaMallocManaged";
  for (std::size_t i = 0; i < invocation.arguments.size(); ++i) {
    const void* pointer = nullptr;
    if (invocation.arguments[i].is_pointer)
      std::memcpy(static_cast<void*>(&pointer), invocation.arguments[i].bytes.data(), sizeof pointer);
    // The end of a range is just past its allocation.
    if (pointer == nullptr || device::is_reachable(pointer) ||
        device::is_reachable(static_cast<const char*>(pointer) - 1))
      continue;
    throw BadInput("argument {} of {} is a host pointer ({}); {}", i + 1, spec.name, pointer, fix);
  }
  for (std::size_t i = 0; i < request.regions.size(); ++i) {
    const auto* first = static_cast<const char*>(request.regions[i].data);
    if (!device::is_reachable(first))
      throw BadInput("the buffer {} of {} is a host pointer; {}", spec.buffers[i].name, spec.name, fix);
    if (!device::is_reachable(first + request.regions[i].bytes - 1)) {
      throw BadInput("the buffer {} of {} ends outside its allocation; its count is in elements",
                     spec.buffers[i].name, spec.name);
    }
  }
}

}  // namespace

Result detail::tune(const std::string& name, const TuneRequest& request, const Invocation& invocation) {
  Spec spec = spec_of(name, request, invocation);
  const std::vector<Gpu> gpus = device::visible_gpus();
  const int ordinal = device::idle_current_device();
  const Gpu& gpu = gpus.at(static_cast<std::size_t>(ordinal));
  LoadedKernel provider(invocation.kernel,
                        device::resources_of(invocation.kernel, gpu, invocation.architectures));
  refuse_host_pointers(spec, request, invocation);
  spec = with_kernel_limits(spec, provider.function({}).kernel);
  const fs::path folder = profile_folder(request.profiles);
  require_writable(folder, gpu.model);

  const fs::path binary = binary_at(invocation.kernel);
  KernelProfile entry{.rule = spec.rule, .origin = origin_in_binary(binary)};
  entry.build = {in_process_compiler,
                 gpu.architecture(),
                 {},
                 {{"program", entry.origin.files.begin()->second}},
                 hash(to_string(spec.baseline))};
  const Journal fatal_launches(
      cache_folder("journals"),
      fmt::format("{} {} {} {}", name, binary_stamp(binary), gpu.model.name, to_string(spec.sizes.front())),
      false);
  KernelResults results;
  {
    device::GpuBackend gpu_backend({ordinal});
    JournaledBackend backend(gpu_backend, fatal_launches);
    const GpuLock lock(backend, warn_on_stderr);
    Executor executor(backend, lock.session());
    Progress quiet;
    // The job has no journal, because the next call may bring other data.
    results = autotune::tune({spec, &provider, entry, spec.sizes, spec.budget}, executor, quiet);
  }
  const SizeReport& report = results.reports.front();
  save_kernel_profile(folder, gpu.model, name, results.profile, warn_on_stderr);
  forget_profiles(folder);

  const Size size = spec.rule.axis_values(spec.sizes.front());
  return {find_selector(name, request.profiles, {}, build_id(entry), {})
              .checked(ordinal, size, static_cast<int>(spec.rule.axes.size())),
          report.trials[report.best].time_us(), report.trials[report.baseline].time_us()};
}

}  // namespace autotune
