// One job on several cards at once.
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

/// Does a task on one card. For the final of a kernel that was split, the task is the whole kernel, and
/// `heats` has what its parts found. Returns nothing if the kernel could not be tuned, having said why.
using TaskRunner = std::function<std::optional<KernelResults>(
    const Task& task, std::span<const KernelResults> partial_results)>;

struct Card {
  std::string name;
  GpuModel model;
  /// Called on the card's own thread, where the tuner is then used and destroyed. Throws Unavailable.
  std::function<TaskRunner()> open;
};

/// Tunes every kernel once for each model of GPU. The cards of a model take tasks as they come free, and the
/// one that finishes the last part of a kernel holds its final.
///
/// A card that cannot be opened is left out, with a warning, unless that leaves its model with none. Any
/// other failure stops that card alone, and is thrown when the others have finished. `warn` must be
/// thread-safe.
void tune_on_gpus(const std::vector<Card>& cards, std::size_t kernels, const Warn& warn);

}  // namespace autotune
