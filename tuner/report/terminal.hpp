// Results as text.
#pragma once

#include <string>
#include <vector>

#include "model/profile.hpp"
#include "model/report.hpp"

namespace autotune {

/// "NVIDIA H200 (sm_90, 132 SMs)".
std::string describe(const GpuModel& gpu);

/// The best configs beside the baseline, and what was rejected.
std::string format_report(const std::string& name, const SizeReport& report);

/// A row for each trial's block.
std::string format_occupancy(const std::vector<Trial>& trials);

std::string format_entry(const std::string& name, const StoredEntry& stored);

}  // namespace autotune
