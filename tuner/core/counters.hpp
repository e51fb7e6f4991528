#pragma once

#include <optional>
#include <string>
#include <vector>

namespace autotune {

/// Why warps waited, by NVIDIA's name for the reason: "long_scoreboard".
struct Stall {
  std::string reason;
  double share = 0;  // of the cycles that warps were resident

  bool operator==(const Stall&) const = default;
};

/// What the hardware counted during one launch. A share is 1 at the peak. What a chip cannot count is empty.
struct Counters {
  std::optional<double> achieved_occupancy;  // of the SM's warps, while it had any
  std::optional<double> dram_gb_per_s;
  std::optional<double> dram_share;
  std::optional<double> l2_gb_per_s;
  std::optional<double> l2_share;
  std::optional<double> sm_share;  // of its busiest unit
  std::vector<Stall> stalls;       // the main ones, largest first

  bool operator==(const Counters&) const = default;
};

}  // namespace autotune
