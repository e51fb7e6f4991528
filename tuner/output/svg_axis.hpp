#pragma once

#include <string>
#include <vector>

namespace autotune::page {

struct Tick {
  double value = 0;
  std::string label;
};

struct Axis {
  std::string title;  // with its unit
  double low = 0;
  double high = 1;
  bool is_log = false;
  std::vector<Tick> ticks;

  /// Maps `low` to 0 and `high` to 1. A value outside them, or NaN, is put at one end.
  [[nodiscard]] double fraction(double value) const;
};

/// Makes an axis with round ticks that covers `low` to `high`.
Axis linear_axis(std::string title, double low, double high);
/// Makes an axis from 0 to exactly `high`, with a tick every `step`.
Axis stepped_axis(std::string title, double high, double step);
/// Makes an axis with ticks at powers of two, written as 64K or 16M.
Axis binary_axis(std::string title, double low, double high);
/// Makes an axis for microseconds, which is logarithmic if the ends are far apart.
Axis time_axis(double low_us, double high_us);
/// Makes an axis for percentages, with room for a mark at 100.
Axis occupancy_axis();

}  // namespace autotune::page
