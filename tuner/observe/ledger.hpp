#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "model/observed.hpp"

namespace autotune {

/// Adds up one process's launches, in memory that does not grow with their number.
class Ledger {
 public:
  static constexpr std::size_t max_kernels = 4096;  // later ones count as one, "(other kernels)"
  static constexpr std::size_t max_shapes = 16;     // of a kernel
  static constexpr std::size_t max_findings = 8;    // of a kernel

  struct Record {
    std::string_view symbol;
    Shape shape;
    Resources resources;
    double time_us = 0;
    bool from_graph = false;
  };

  Ledger() { observation_.processes = 1; }

  void count(const Gpu& gpu, const Record& record);
  /// False if it is not news.
  bool note(const GpuModel& gpu, std::string_view symbol, Finding finding);
  bool warn(std::string text);

  ObservedKernel& kernel(const GpuModel& gpu, std::string_view symbol);
  [[nodiscard]] const Observation& observation() const { return observation_; }

 private:
  Observation observation_;
  std::multimap<std::string, std::size_t, std::less<>> places_;
};

}  // namespace autotune
