// Compares a run under `--apply` with the stored run of the same command.
#pragma once

#include <optional>
#include <vector>

#include "capture/run/observed.hpp"

namespace autotune {

struct AppliedKernel {
  const ObservedKernel* kernel = nullptr;
  /// What these launches took in the earlier run, where a launch of a new size counts as unchanged. It is
  /// empty if that run had none of their sizes.
  std::optional<double> before_us;

  /// Whether its winners were applied, and made it slower by more than the noise of two runs.
  [[nodiscard]] bool is_slower() const;
};

/// Lists the kernels of `after`, and points into it.
std::vector<AppliedKernel> compare_applied(const Observation& before, const Observation& after);

}  // namespace autotune
