// Which of NVIDIA's metrics make up Counters. Nothing here needs a GPU or CUPTI.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/counters.hpp"

namespace autotune::device {

/// The full names to collect on a chip that has these base metrics, such as "dram__bytes".
std::vector<std::string> wanted_metrics(const std::set<std::string>& base_metrics);

/// From full names and their values. A metric that is missing, or is no number, is left out.
Counters counters_of(const std::map<std::string, double>& values);

}  // namespace autotune::device
