#pragma once

#include <utility>

#include "engine/launch_planner.hpp"
#include "profile/size_report.hpp"

namespace autotune {

/// Reads the hardware counters of winners and baselines. Use one for a whole run, so that a GPU with no
/// readable counters causes only one warning.
class CounterReader {
 public:
  explicit CounterReader(Warn warn) : warn_(std::move(warn)) {}

  /// Fills in the counters of a finished report, or warns and leaves them empty. It runs on the planner's
  /// executor, whose Backend must have been given the folders that CUPTI is in.
  void read(LaunchPlanner& planner, Cache cache, std::uint64_t seed, SizeReport& report);

 private:
  Warn warn_;
  bool has_given_up_ = false;
};

}  // namespace autotune
