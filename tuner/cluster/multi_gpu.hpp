// Runs one tuning job on several GPUs of this machine at once.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/part.hpp"
#include "profile/kernel_results.hpp"
#include "support/errors.hpp"

namespace autotune {

/// Runs a task on one GPU. For the final race of a kernel whose space was split, the task is the whole
/// kernel, and `partial_results` has the results of its parts. On failure it reports why and returns nothing.
using TaskRunner = std::function<std::optional<KernelResults>(
    const Task& task, std::span<const KernelResults> partial_results)>;

struct GpuSlot {
  std::string name;
  GpuModel model;
  /// This is called on the GPU's own thread, which also uses and destroys the result. Throws Unavailable.
  std::function<TaskRunner()> open;
};

/// Tunes every kernel once for each model of GPU. The GPUs of a model take tasks as they come free, and the
/// one that finishes the last part of a kernel runs its final race.
///
/// A GPU that cannot be opened is left out, with a warning, unless that leaves its model with none. Any other
/// failure stops that GPU alone, and is thrown when the others have finished. `warn` must be thread-safe.
void tune_on_gpus(const std::vector<GpuSlot>& slots, std::size_t kernels, const Warn& warn);

}  // namespace autotune
