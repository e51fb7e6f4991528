#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "capture/run/observed.hpp"

namespace autotune {

/// Adds up one process's launches, in memory that does not grow with their number.
class LaunchStats {
 public:
  static constexpr std::size_t max_kernels = 4096;  // later ones count as one, "(other kernels)"
  static constexpr std::size_t max_shapes = 16;     // of a kernel
  static constexpr std::size_t max_findings = 8;    // of a kernel

  static constexpr std::uint64_t always_timed = 128;

  struct Record {
    std::string_view symbol;
    Shape shape;
    Resources resources;
    double time_us = 0;
    bool from_graph = false;
  };

  LaunchStats() { observation_.processes = 1; }

  /// Timing slows a launch. So a shape's first launches are timed, and then one in 16, at random.
  bool needs_timing(const GpuModel& gpu, std::string_view symbol, const Shape& shape);

  void count(const Gpu& gpu, const Record& record);
  /// Only after `needs_timing` said no.
  void count_untimed(const GpuModel& gpu, std::string_view symbol, const Shape& shape);
  /// False if it is not news.
  bool note(const GpuModel& gpu, std::string_view symbol, Finding finding);
  bool warn(std::string text);

  ObservedKernel& kernel(const GpuModel& gpu, std::string_view symbol);
  [[nodiscard]] Observation observation() const;

 private:
  struct Tally {
    Shape shape;
    std::uint64_t asked = 0;
    std::int64_t untimed = 0;
  };

  std::vector<Tally>& tallies_of(const GpuModel& gpu, std::string_view symbol);

  Observation observation_;                            // of the timed launches
  std::map<std::size_t, std::vector<Tally>> tallies_;  // by the kernel's place
  std::multimap<std::string, std::size_t, std::less<>> places_;
};

}  // namespace autotune
