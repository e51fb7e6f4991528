// Formats results as text for a terminal.
#pragma once

#include <string>
#include <vector>

#include "profile/profile.hpp"
#include "profile/size_report.hpp"

namespace autotune {

/// Returns text such as "NVIDIA H200 (sm_90, 132 SMs)".
std::string describe(const GpuModel& gpu);

/// The verdict and its reason, as one line.
std::string format_block_freedom(BlockFreedom freedom, const std::string& reason);

/// Returns a trial's labels in its report, such as "best" or "baseline, occupancy API". Most have none.
std::string role_of(const SizeReport& report, std::size_t index);

/// Shows the best configs beside the baseline, and what was rejected.
std::string format_report(const std::string& name, const SizeReport& report);

/// Shows a row for each trial's block.
std::string format_occupancy(const std::vector<Trial>& trials);

/// Returns text such as "build 0123456789abcdef, 3 sizes, tuned 2026-01-31 12:00 UTC, from k.cu".
std::string describe_build(const KernelProfile& entry);

std::string format_entry(const std::string& name, const StoredProfile& stored);

}  // namespace autotune
