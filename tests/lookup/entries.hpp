// Made-up GPUs and results, for tests of what a lookup does with them.
#pragma once

#include <utility>
#include <vector>

#include "profile/profile.hpp"

namespace autotune::test {

inline const GpuModel h100{"NVIDIA H100 80GB HBM3", 90, 132};
inline const GpuModel h100_pcie{"NVIDIA H100 PCIe", 90, 114};
inline const GpuModel h200{"NVIDIA H200", 90, 132};
inline const GpuModel a100{"NVIDIA A100-SXM4-80GB", 80, 108};
inline const GpuModel t4{"Tesla T4", 75, 40};

/// It passed the probes, with any amount of work for a block, and two of its blocks fit an SM.
inline Winner winner(Dims block, int waves = 0, Values params = {}) {
  Winner result{{block, waves, -1, 0, std::move(params)},
                2,
                shared_bytes_without_opt_in,
                {1.5, 0.01},
                true,
                shared_bytes_without_opt_in};
  if (waves > 0) result.max_steps = INT32_MAX;
  return result;
}

inline SizeResult at(Values size, std::vector<Winner> winners) {
  return {std::move(size), "a driver", "graph", "warm", 0, {2.5, 0.01}, std::move(winners)};
}

inline SizeResult at(std::int64_t n, const Winner& best) { return at({{"n", n}}, {best}); }

/// A thread for each of n elements, with a baseline of 256 a block.
inline KernelProfile elementwise(std::vector<SizeResult> sizes) {
  KernelProfile entry{.baseline = {{{256}}, 8}, .sizes = std::move(sizes)};
  entry.rule.axes = {"n"};
  entry.rule.extent = {"n"};
  return entry;
}

}  // namespace autotune::test
