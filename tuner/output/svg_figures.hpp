// The page's plots. Each is empty where there is nothing to draw.
#pragma once

#include <vector>

#include "output/html_sections.hpp"
#include "output/svg_plot.hpp"

namespace autotune::page {

Html time_by_block(const SizeReport& report);
Html occupancy_by_block(const SizeReport& report);
/// Plots time against registers and against occupancy. They are drawn only if the trials differ in registers.
Html time_by_resources(const SizeReport& report);
/// This is drawn only for blocks of several dimensions.
Html block_heat_map(const SizeReport& report);
Html ranking(const SizeReport& report);
/// Plots times against their rank. They must be sorted, and there must be at least one.
Plot ranking_plot(const std::vector<double>& times_us);

Html speed_up_by_size(const std::vector<Size>& sizes);
Html bandwidth_by_size(const std::vector<Size>& sizes, double copy_gb_per_s);

/// Plots what the occupancy of `trial` would be with other block sizes, registers and shared memory.
Html computed_occupancy(const GpuModel& model, const Trial& trial);

/// Returns a tooltip such as "block 128, ITEMS=4: 2.41 µs".
std::string tip_of(const Trial& trial);

}  // namespace autotune::page
