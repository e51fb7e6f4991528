// The page's plots. Each is empty where there is nothing to draw.
#pragma once

#include <vector>

#include "output/html_sections.hpp"
#include "output/svg_plot.hpp"

namespace autotune::page {

Html time_by_block(const SizeReport& report);
Html occupancy_by_block(const SizeReport& report);
/// Only for blocks of several dimensions.
Html block_heat_map(const SizeReport& report);
Html ranking(const SizeReport& report);
/// A plot of at least one time, which must be sorted, against its rank.
Plot ranking_plot(const std::vector<double>& times_us);

Html speed_up_by_size(const std::vector<Size>& sizes);
Html bandwidth_by_size(const std::vector<Size>& sizes, double copy_gb_per_s);

/// What the occupancy of `trial` would be with another block size, other registers and other shared memory.
Html computed_occupancy(const GpuModel& model, const Trial& trial);

/// "block 128, ITEMS=4: 2.41 µs".
std::string tip_of(const Trial& trial);

}  // namespace autotune::page
