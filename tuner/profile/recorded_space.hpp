// Another tuner's times for a search space, as `autotune import` stores them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/trial.hpp"

namespace autotune {

/// One value for each of a space's parameters.
using RecordedConfig = std::vector<std::int64_t>;

struct RecordedParameter {
  std::string name;
  /// Each value in the points, and what the file has for it, as JSON. A parameter of integers keeps its
  /// values. Those of any other are numbered in ascending order.
  std::map<std::int64_t, std::string> values;
};

struct Record {
  Status status = Status::ok;
  double time_us = 0;  // if the status is ok

  bool operator==(const Record&) const = default;
};

struct RecordedSpace {
  std::string kernel;                         // may be empty
  std::string device;                         // may be empty
  std::vector<RecordedParameter> parameters;  // by name
  std::map<RecordedConfig, Record> records;   // at least one
  std::string problem_size;                   // as JSON; empty if the file gives none
};

}  // namespace autotune
