// What a person should fix, in words.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "capture/device_code.hpp"
#include "capture/run/observed.hpp"

namespace autotune {

/// What wastes the GPU in the shape that costs `kernel` the most. No finding names another launch, since only
/// tuning can tell whether that gives the same result.
std::vector<Finding> shape_findings(const ObservedKernel& kernel);

Finding failed_launch(const Shape& shape, std::string_view error);

/// `position` counts from 1.
Finding host_pointer(std::size_t position);

/// `binaries`: the targets of each fat binary that the program has loaded.
Finding no_code(const GpuModel& gpu, const std::set<std::vector<Target>>& binaries);

}  // namespace autotune
