#include "cli/output.hpp"
#include "cli/tune_command.hpp"
#include "cluster/multi_gpu.hpp"

namespace autotune::cli {

int tune_on_all_gpus(Inputs& inputs, TuneCommand& run, const std::vector<Gpu>& gpus) {
  std::deque<SourceKernel>& kernels = inputs.kernels(gpus.front());
  Compilers& compilers = inputs.compilers();
  for (SourceKernel& kernel : kernels) {
    (void)inputs.sizes(kernel.spec());  // Bad sizes are refused once, and not by every GPU.
    // The baselines are compiled into the cache while the contexts start.
    for (const Gpu& gpu : gpus) kernel.provider(gpu).prefetch(kernel.spec().baseline);
  }

  const auto open = [&](int device) -> TaskRunner {
    const auto slot = std::make_shared<LockedGpu>(run.start_worker(device));
    run.admit(slot->lock.session());
    return [&, slot](const Task& task, std::span<const KernelResults> partial_results) {
      // A provider serves one thread, so each task has its own SourceKernel. The compilers and cache are
      // shared.
      SourceKernel kernel(kernels[task.kernel].spec(), compilers);
      return run.tune(kernel, *slot, task.part, partial_results).results;
    };
  };
  std::vector<GpuSlot> slots;
  slots.reserve(gpus.size());
  for (int device = 0; const Gpu& gpu : gpus) {
    slots.push_back({fmt::format("device {}", device), gpu.model, [&open, device] { return open(device); }});
    ++device;
  }
  try {
    tune_on_gpus(slots, kernels.size(), warn);
  } catch (const Unavailable&) {
    if (run.has_gpu()) run.finish();  // The other GPU models still have results to print.
    throw;
  }
  return run.finish();
}

}  // namespace autotune::cli
