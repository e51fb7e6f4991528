// GPUs described from their architecture, for reasoning about one that is not present.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/gpu.hpp"

namespace autotune {

struct DescribedGpu {
  std::string_view alias;  // "h100"; empty where only the architecture is described
  Gpu gpu;
};

/// At least one GPU of each architecture that the supported toolkits target.
const std::vector<DescribedGpu>& described_gpus();

/// Takes `h100`, a full name, `sm_86` or `8.6`. An architecture has no model name, and the SMs of its
/// first described GPU. Throws BadInput.
Gpu describe_gpu(std::string_view name);

std::optional<Gpu> describe_architecture(int compute_capability);

}  // namespace autotune
