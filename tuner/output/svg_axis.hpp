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

  /// 0 at the low end and 1 at the high end. Anything else, NaN too, is put at an end.
  [[nodiscard]] double fraction(double value) const;
};

/// Round ticks, from at or below `low` to at or above `high`.
Axis linear_axis(std::string title, double low, double high);
/// From 0 to `high` exactly, with a tick every `step`.
Axis stepped_axis(std::string title, double high, double step);
/// Ticks at powers of two, written as 64K or 16M.
Axis binary_axis(std::string title, double low, double high);
/// For values in microseconds. It is logarithmic where they are far apart.
Axis time_axis(double low_us, double high_us);
/// For percentages, with room for a mark at 100.
Axis occupancy_axis();

}  // namespace autotune::page
