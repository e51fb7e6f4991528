#include "cli/tune_command.hpp"
#include "cli/untimed.hpp"
#include "core/architectures.hpp"
#include "gpu/query.hpp"

namespace autotune::cli {
namespace {

void check_flags(const Options& options) {
  if (options.all_devices && !options.gpu.empty())
    throw BadInput("--gpu describes a GPU and uses none; leave it out to tune on --device all");
  if (options.shard.empty()) return;
  if (!options.gpu.empty()) throw BadInput("a shard needs a real GPU; leave out --gpu");
  if (options.all_devices)
    throw BadInput("a shard uses one GPU; in place of --device all, run a shard for each, with --device N");
  if (options.if_needed) {
    throw BadInput(
        "--if-needed could give each shard other work; name the sizes with --size, or leave it out");
  }
}

void start_compiles(const Options& options, Inputs& inputs, const Part& shard, const Gpu& gpu) {
  std::deque<SourceKernel>& kernels = inputs.kernels(gpu);
  for (const Task& task : tasks_of(shard, kernels.size())) {
    SourceKernel& kernel = kernels[task.kernel];
    const Values size = inputs.sizes(kernel.spec()).front();
    if (!task.part.is_whole()) {
      kernel.provider(gpu).prefetch(kernel.spec().baseline);
    } else if (!options.if_needed) {
      kernel.prefetch(gpu, size, budget_of(options, kernel.spec()));
    }
  }
}

int tune_without_gpu(const Options& options, Inputs& inputs, const Unavailable& why) {
  if (options.require_gpu || !options.shard.empty())
    throw Unavailable("there is no usable GPU: {}", why.what());
  const Gpu gpu = inputs.kernels(default_gpu()).front().gpu_with_code(default_gpu());
  return tune_untimed(options, inputs, gpu, fmt::format("there is no usable GPU ({})", why.what()));
}

}  // namespace

int tune(const Options& options) {
  if (!options.capture.empty() && options.source.empty()) return tune_captures(options);
  check_flags(options);
  const Part shard = options.shard.empty() ? Part{} : parse_part(options.shard);
  Inputs inputs(options);
  if (!options.gpu.empty())
    return tune_untimed(options, inputs, describe_gpu(options.gpu), "--gpu describes a GPU and uses none");

  TuneCommand run(options, inputs);
  if (options.all_devices) {
    std::vector<Gpu> gpus;
    try {
      gpus = device::visible_gpus();
    } catch (const Unavailable& error) {
      return tune_without_gpu(options, inputs, error);
    }
    return tune_on_all_gpus(inputs, run, gpus);
  }

  std::unique_ptr<Backend> backend = run.start_worker(options.device);
  // Compiles start while the worker does. A lent one has usually started, and answers sooner than NVML.
  const int capability = options.lent_worker.empty() ? device::likely_compute_capability(options.device) : 0;
  if (const auto likely = describe_architecture(capability)) start_compiles(options, inputs, shard, *likely);

  Gpu gpu;
  try {
    gpu = backend->identify();
  } catch (const Unavailable& error) {
    return tune_without_gpu(options, inputs, error);
  }
  start_compiles(options, inputs, shard, gpu);
  LockedGpu card(std::move(backend));
  run.admit(card.lock.session());
  if (!options.shard.empty()) return tune_shard(options, inputs, run, card);
  for (SourceKernel& kernel : inputs.kernels(gpu)) run.tune(kernel, card);
  return run.finish();
}

}  // namespace autotune::cli
