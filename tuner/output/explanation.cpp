#include "output/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "output/table.hpp"

namespace autotune {

std::string why_it_wins(const Trial& best, const Trial& baseline, const GpuModel& gpu) {
  const KernelConfig& config = best.launch.config;
  const KernelConfig& usual = baseline.launch.config;
  const std::uint64_t blocks = best.launch.grid.volume();
  const std::uint64_t usual_blocks = baseline.launch.grid.volume();
  const int registers = best.resources.registers;
  const int usual_registers = baseline.resources.registers;
  const bool has_more_occupancy = best.occupancy.fraction > 1.1 * baseline.occupancy.fraction;
  const std::string occupancies = fmt::format("from {} to {}", format_percent(baseline.occupancy.fraction, 0),
                                              format_percent(best.occupancy.fraction, 0));

  if (config.bounds.are_set() && registers > usual_registers) {
    const bool fits_at_once =
        std::cmp_less_equal(blocks, std::int64_t{best.occupancy.blocks_per_sm} * gpu.sm_count);
    return fmt::format("{} registers in place of {} let a thread keep more loads and values in flight{}",
                       registers, usual_registers,
                       fits_at_once ? ", and the whole grid is resident anyway" : "");
  }
  if (registers < usual_registers && has_more_occupancy)
    return fmt::format("{} registers in place of {} raise the occupancy {}", registers, usual_registers,
                       occupancies);
  if (std::cmp_less(usual_blocks, gpu.sm_count) && blocks > usual_blocks)
    return fmt::format("its {} blocks reach more of the {} SMs than the baseline's {}", blocks, gpu.sm_count,
                       usual_blocks);
  if (config.params != usual.params)
    return fmt::format("it divides the work another way, with {}", to_string(config.params));
  if (has_more_occupancy) return fmt::format("its block raises the occupancy {}", occupancies);
  if (usual.block.x < warp_size && config.block.x > usual.block.x)
    return fmt::format("a warp covers {} neighbours along x in place of {}",
                       std::min<unsigned>(config.block.x, warp_size), usual.block.x);
  if (2 * blocks <= usual_blocks)
    return fmt::format("it starts {} blocks in place of {}", blocks, usual_blocks);
  if (config.bounds.are_set()) return "its bounds let the compiler schedule the instructions another way";
  return "its blocks share out the SMs and their caches differently, at about the same occupancy";
}

}  // namespace autotune
