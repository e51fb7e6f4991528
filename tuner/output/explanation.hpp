#pragma once

#include <string>

#include "core/trial.hpp"

namespace autotune {

/// Names the likeliest reason why `best` beats `baseline`, from their resources and their launches. It is the
/// end of a sentence that starts with "because".
std::string why_it_wins(const Trial& best, const Trial& baseline, const GpuModel& gpu);

}  // namespace autotune
