// Which of NVIDIA's metrics make up Counters. Nothing here needs a GPU or CUPTI.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/counters.hpp"

namespace autotune::device {

/// Returns the full names of the metrics to collect, given a chip's base metrics such as "dram__bytes".
std::vector<std::string> wanted_metrics(const std::set<std::string>& base_metrics);

/// `values` is keyed by full metric name. A metric that is missing, or is not a number, is left out.
Counters counters_of(const std::map<std::string, double>& values);

}  // namespace autotune::device
