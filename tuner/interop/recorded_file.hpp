// Another tuner's record of a search space: a Kernel Tuner cache, or T4 results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/trial.hpp"

namespace autotune {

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
  std::map<Point, Record> records;            // at least one
  std::string problem_size;                   // as JSON; empty if the file gives none
};

/// The file may be gzipped. Throws BadInput.
RecordedSpace read_recorded_space(const std::filesystem::path& path);
/// The same, for the `text` that was read from `path`.
RecordedSpace parse_recorded_space(std::string_view text, const std::filesystem::path& path);

}  // namespace autotune
