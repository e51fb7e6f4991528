#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "capture/capture.hpp"

namespace autotune {

/// The alignment in bytes of each pointer, by its argument and its offset in that.
using PointerAlignments = std::map<std::pair<std::size_t, std::size_t>, std::uint64_t>;

/// Chooses which launches of one kernel to capture. A program runs once and never says which launch is its
/// last, so this takes the first, those that differ from it, and then ever fewer. Call `is_due` for each
/// launch, `charge` after a capture, and `add_launch` to keep only a varied few.
class LaunchSampler {
 public:
  /// Whether the next launch's arguments matter. Reading them takes time, so only early launches' do.
  [[nodiscard]] bool wants_arguments() const;

  /// Counts a launch. `arguments` is empty unless they were wanted.
  bool is_due(const Shape& shape, const std::vector<std::string>& arguments);

  /// The longer that a capture took, the later the next one comes.
  void charge(double seconds);

  [[nodiscard]] std::int64_t launches() const { return launches_; }

 private:
  std::int64_t launches_ = 0;
  std::int64_t next_ = 1;
  std::vector<Shape> shapes_;
  double most_threads_ = 0;
  std::set<std::vector<std::string>> arguments_;
  PointerAlignments least_alignments_;
};

/// Adds a launch. If there are then too many, it drops the one that says least, which is never the first or
/// the latest.
void add_launch(std::vector<CapturedLaunch>& launches, CapturedLaunch latest);

}  // namespace autotune
