#pragma once

#include "capture/run/observed.hpp"
#include "capture/work_division.hpp"
#include "profile/size_report.hpp"

namespace autotune {

/// Says what came of tuning a capture: where the launch is, what to type there, whether that is
/// proved or tested, and what it needs. `report` is of the spec that `set_launch_rule` made from `division`.
Retuning advise(const Capture& capture, const BlockAnalysis& blocks, const WorkDivision& division,
                const SizeReport& report, bool has_made_up_data);

}  // namespace autotune
