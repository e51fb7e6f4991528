// GPUs described from their architecture, for reasoning about one that is not present.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/gpu.hpp"

namespace autotune {

struct DescribedGpu {
  std::string_view alias;  // "h100"; empty where only the architecture is described
  Gpu gpu;
};

/// At least one GPU of each architecture that the supported toolkits target.
const std::vector<DescribedGpu>& described_gpus();

/// Takes `h100`, a full name, `sm_86` or `8.6`. A bare architecture gets no model name, and the SM count of
/// its first described GPU. Throws BadInput.
Gpu describe_gpu(std::string_view name);

std::optional<Gpu> describe_architecture(int compute_capability);

/// Whether `gpu` is the described model. If only an architecture was described, any GPU of it matches.
inline bool is_described_by(const GpuModel& gpu, const Gpu& described) {
  const bool is_architecture = described.model.name == described.architecture();
  return is_architecture ? gpu.compute_capability == described.model.compute_capability
                         : gpu == described.model;
}

}  // namespace autotune
