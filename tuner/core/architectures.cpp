#include "core/architectures.hpp"

#include <algorithm>
#include <string>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

DescribedGpu described(std::string_view alias, const char* name, int compute_capability, int sm_count,
                       int threads_per_sm, std::int64_t shared_kib_per_sm) {
  Gpu gpu;
  gpu.model = {name, compute_capability, sm_count};
  gpu.max_threads_per_sm = threads_per_sm;
  gpu.shared_bytes_per_sm = shared_kib_per_sm * 1024;
  gpu.reserved_shared_bytes = compute_capability >= 80 ? 1024 : 0;
  return {alias, gpu};
}

}  // namespace

// Tests check the thread limits against ptxas, and the shared memory against cuda_occupancy.h. The SM count
// of a row with no alias is nominal: it only sizes the grids that are printed.
const std::vector<DescribedGpu>& described_gpus() {
  static const std::vector<DescribedGpu> gpus{
      described("", "sm_50", 50, 5, 2048, 64),
      described("", "sm_52", 52, 24, 2048, 96),
      described("", "sm_53", 53, 2, 2048, 64),
      described("", "sm_60", 60, 56, 2048, 64),
      described("", "sm_61", 61, 28, 2048, 96),
      described("", "sm_62", 62, 2, 2048, 64),
      described("v100", "Tesla V100-SXM2-16GB", 70, 80, 2048, 96),
      described("", "sm_72", 72, 8, 2048, 96),
      described("t4", "Tesla T4", 75, 40, 1024, 64),
      described("a100", "NVIDIA A100-SXM4-80GB", 80, 108, 2048, 164),
      described("rtx3090", "NVIDIA GeForce RTX 3090", 86, 82, 1536, 100),
      described("a10", "NVIDIA A10", 86, 72, 1536, 100),
      described("orin", "Orin", 87, 16, 1536, 164),
      described("", "sm_88", 88, 12, 1536, 100),
      described("rtx4090", "NVIDIA GeForce RTX 4090", 89, 128, 1536, 100),
      described("l4", "NVIDIA L4", 89, 58, 1536, 100),
      described("l40s", "NVIDIA L40S", 89, 142, 1536, 100),
      described("h100", "NVIDIA H100 80GB HBM3", 90, 132, 2048, 228),
      described("h100-pcie", "NVIDIA H100 PCIe", 90, 114, 2048, 228),
      described("h200", "NVIDIA H200", 90, 132, 2048, 228),
      described("b200", "NVIDIA B200", 100, 148, 2048, 228),
      described("", "sm_101", 101, 20, 1536, 228),
      described("", "sm_103", 103, 148, 2048, 228),
      described("", "sm_110", 110, 20, 1536, 228),
      described("rtx5090", "NVIDIA GeForce RTX 5090", 120, 170, 1536, 100),
      described("gb10", "NVIDIA GB10", 121, 48, 1536, 100),
  };
  return gpus;
}

std::optional<Gpu> describe_architecture(int compute_capability) {
  for (const DescribedGpu& candidate : described_gpus()) {
    if (candidate.gpu.model.compute_capability != compute_capability) continue;
    Gpu gpu = candidate.gpu;
    gpu.model.name = gpu.architecture();
    return gpu;
  }
  return std::nullopt;
}

Gpu describe_gpu(std::string_view name) {
  const std::string wanted = lower_case(trim(name));
  std::vector<std::string> choices;
  for (const auto& [alias, gpu] : described_gpus()) {
    const int capability = gpu.model.compute_capability;
    if (wanted == gpu.architecture() || wanted == fmt::format("{}.{}", capability / 10, capability % 10)) {
      return describe_architecture(capability).value_or(gpu);
    }
    if (!alias.empty() && (wanted == alias || wanted == lower_case(gpu.model.name))) return gpu;
    if (!alias.empty()) choices.emplace_back(alias);
    if (std::ranges::find(choices, gpu.architecture()) == choices.end())
      choices.push_back(gpu.architecture());
  }
  throw BadInput("unknown GPU '{}'; {} (`autotune list` shows them all)", name, suggest(name, choices));
}

}  // namespace autotune
