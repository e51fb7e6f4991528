#include "capture/run/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/text.hpp"

namespace autotune {
namespace {

/// A shorter launch is mostly its own start, and no shape would mend that.
constexpr double shortest_worth_fixing_us = 5;

}  // namespace

std::vector<Finding> shape_findings(const ObservedKernel& kernel) {
  if (kernel.shapes.empty() || !kernel.library.empty()) return {};
  const ObservedShape& seen = kernel.shapes.front();
  const auto blocks = seen.shape.grid.volume();
  const auto threads = seen.shape.block.volume();
  std::vector<Finding> findings;
  const double waves = seen.waves(kernel.gpu);
  const bool is_long = seen.mean_us() >= shortest_worth_fixing_us;
  if (blocks == 1 && kernel.gpu.sm_count > 1) {
    findings.push_back(
        {"single_block", fmt::format("a single block uses 1 of the GPU's {} SMs", kernel.gpu.sm_count)});
  } else if (is_long && std::cmp_less(blocks, kernel.gpu.sm_count * 3 / 4)) {
    findings.push_back({"small_grid", fmt::format("its {} blocks leave {} of the GPU's {} SMs idle", blocks,
                                                  kernel.gpu.sm_count - blocks, kernel.gpu.sm_count)});
  } else if (is_long && waves > 0 && waves <= 0.25) {
    findings.push_back({"small_grid", fmt::format("its {} blocks are {:.0f}% of what the GPU holds at once",
                                                  blocks, 100 * waves)});
  }
  // Tuning itself may spread a small launch over more warps in this way.
  const bool is_spread =
      (threads == 4 || threads == 8 || threads == 16) && blocks > 1 && waves > 0 && waves <= 0.25;
  if (const auto idle = (warp_size - threads % warp_size) % warp_size; idle > 0 && !is_spread) {
    findings.push_back(
        {"partial_warp", fmt::format("a block of {} is no multiple of 32, so {} lanes of its last warp idle",
                                     threads, idle)});
  }
  // With many waves before it, the last costs little.
  const double last_wave = waves - std::floor(waves);
  if (waves > 1 && waves < 5 && last_wave > 0 && last_wave <= 0.25 && is_long) {
    const std::int64_t resident = std::int64_t{seen.occupancy.blocks_per_sm} * kernel.gpu.sm_count;
    findings.push_back({"last_wave", fmt::format("its last wave is nearly empty, with {} of {} blocks",
                                                 static_cast<std::int64_t>(blocks) % resident, resident)});
  }
  return findings;
}

Finding failed_launch(const Shape& shape, std::string_view error) {
  std::string_view hint = "check the error after each launch";
  if (shape.block.volume() > max_threads_per_block) hint = "a block has at most 1024 threads";
  if (shape.grid.volume() == 0 || shape.block.volume() == 0) hint = "skip the launch when there is no work";
  if (shape.grid.y > 65535 || shape.grid.z > 65535) hint = "a grid has at most 65535 blocks along y and z";
  if (shape.shared_bytes > shared_bytes_without_opt_in)
    hint = "over 48 KiB of shared memory needs cudaFuncAttributeMaxDynamicSharedMemorySize";
  return {"failed_launch", fmt::format("its launch {} failed ({}); {}", to_string(shape), error, hint)};
}

Finding host_pointer(std::size_t position) {
  return {"host_pointer", fmt::format("argument {} is likely a host pointer; pass memory from cudaMalloc or "
                                      "cudaMallocManaged",
                                      position)};
}

Finding no_code(const GpuModel& gpu, const std::set<std::vector<Target>>& binaries) {
  std::set<Target> foreign;
  for (const std::vector<Target>& targets : binaries) {
    if (std::ranges::none_of(targets,
                             [&](const Target& target) { return target.runs_on(gpu.compute_capability); }))
      foreign.insert(targets.begin(), targets.end());
  }
  std::vector<std::string> names = names_in(foreign, &Target::name);
  if (names.empty()) names.emplace_back("another architecture");
  return {"no_code",
          fmt::format("it was built for {} and {} is sm_{}; configure with -DCMAKE_CUDA_ARCHITECTURES={}",
                      fmt::join(names, ", "), gpu.name, gpu.compute_capability, gpu.compute_capability)};
}

}  // namespace autotune
