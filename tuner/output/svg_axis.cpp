#include "output/svg_axis.hpp"

#include <algorithm>
#include <cmath>

#include "output/html_markup.hpp"

namespace autotune::page {
namespace {

/// Files can hold any number. Within these bounds, every loop over ticks ends soon.
double bounded(double value, double lowest) { return value >= lowest ? std::min(value, 1e18) : lowest; }

std::string label_of(double value) {
  if (value >= 1e6) return fmt::format("{:g}M", value / 1e6);
  return value >= 1e4 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

Axis log_axis(std::string title, double low, double high) {
  Axis axis{std::move(title), low / 1.15, high * 1.15, true, {}};
  const double decades = std::log10(high / low);
  std::vector<double> leads{1};
  if (decades < 4) leads = {1, 3};
  if (decades < 2.3) leads = {1, 2, 5};
  if (decades < 1) leads = {1, 1.5, 2, 3, 5, 7};
  const int stride = 1 + static_cast<int>(decades / 7);
  for (auto power = static_cast<int>(std::floor(std::log10(axis.low))); std::pow(10, power) <= axis.high;
       power += stride) {
    for (const double lead : leads) {
      const double value = lead * std::pow(10, power);
      if (value >= axis.low && value <= axis.high) axis.ticks.push_back({value, label_of(value)});
    }
  }
  return axis;
}

}  // namespace

double Axis::fraction(double value) const {
  const double place = is_log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
  return place > 0 ? std::min(place, 1.0) : 0;
}

Axis linear_axis(std::string title, double low, double high) {
  low = bounded(low, 0);
  high = bounded(high, low * 1.01 + 1e-6);
  const double rough = (high - low) / 5;
  double step = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= step < rough ? factor : 1;
  const auto first = static_cast<int>(std::floor(low / step));
  const auto last = static_cast<int>(std::ceil(high / step));
  Axis axis{std::move(title), first * step, last * step, false, {}};
  for (int i = first; i <= last; ++i) axis.ticks.push_back({i * step, label_of(i * step)});
  return axis;
}

Axis stepped_axis(std::string title, double high, double step) {
  Axis axis{std::move(title), 0, high, false, {}};
  for (int i = 0; i * step <= high; ++i) axis.ticks.push_back({i * step, label_of(i * step)});
  return axis;
}

Axis binary_axis(std::string title, double low, double high) {
  low = bounded(low, 1);
  high = bounded(high, low);
  const double margin = std::max(std::pow(high / low, 0.08), 1.2);
  auto first = static_cast<int>(std::ceil(std::log2(low / margin)));
  auto last = static_cast<int>(std::floor(std::log2(high * margin)));
  if (last - first < 1) {
    first = static_cast<int>(std::ceil(std::log2(low))) - 1;
    last = static_cast<int>(std::floor(std::log2(high))) + 1;
  }
  Axis axis{std::move(title),
            std::min(low / margin, std::exp2(first)),
            std::max(high * margin, std::exp2(last)),
            true,
            {}};
  const int stride = 1 + (last - first) / 7;
  for (int power = std::max(first, 0); power <= std::min(last, 62); ++power) {
    const std::int64_t value = std::int64_t{1} << power;
    if (power % stride == 0)
      axis.ticks.push_back({std::exp2(power), value <= 1024 ? std::to_string(value) : brief_text(value)});
  }
  return axis;
}

Axis time_axis(double low_us, double high_us) {
  const double unit = low_us >= 1000 || high_us >= 10000 ? 1000 : 1;
  const double low = bounded(low_us, 1e-3) / unit;
  const double high = bounded(high_us / unit, low);
  const std::string title = unit == 1 ? "time (µs" : "time (ms";
  const double margin = std::max(high - low, low / 10) / 20;
  Axis axis = high > 4 * low ? log_axis(title + ", log scale)", low, high)
                             : linear_axis(title + ")", low - margin, high + margin);
  axis.low *= unit;
  axis.high *= unit;
  for (Tick& tick : axis.ticks) tick.value *= unit;
  return axis;
}

Axis occupancy_axis() { return stepped_axis("occupancy (% of warps)", 106, 25); }

}  // namespace autotune::page
