// What `autotune run` saw of a program, as plain values.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/gpu.hpp"
#include "core/trial.hpp"

namespace autotune {

/// What stands between `<<<` and `>>>`.
struct Shape {
  Dims grid;
  Dims block;
  std::int64_t shared_bytes = 0;

  bool operator==(const Shape&) const = default;
};

Shape shape_of(const Launch& launch);
/// "<<<4096, 256>>>", or "<<<dim3(8, 8), dim3(16, 16), 1024>>>".
std::string to_string(const Shape& shape);

/// The launches of one kernel that had one shape.
struct ObservedShape {
  Shape shape;
  std::int64_t launches = 0;
  double total_us = 0;
  Occupancy occupancy;

  [[nodiscard]] double mean_us() const { return total_us / static_cast<double>(launches); }
  /// How many times its grid fills the GPU.
  [[nodiscard]] double waves(const GpuModel& gpu) const;
};

/// Something that a person should fix.
struct Finding {
  std::string kind;  // docs/run.md lists them
  std::string text;

  bool operator==(const Finding&) const = default;
};

/// What came of trying other shapes at one real launch.
struct Retuning {
  enum class Verdict : std::uint8_t { faster, kept, tied, unverifiable, skipped, fatal };
  static constexpr std::array<std::string_view, 6> verdict_names{"faster",       "kept",    "tied",
                                                                 "unverifiable", "skipped", "fatal"};

  Verdict verdict = Verdict::skipped;
  std::string reason;               // for `faster`, how the grid follows from the block
  std::vector<Trial> trials;        // never empty: the first is the program's own launch
  std::optional<std::size_t> best;  // only if `faster`

  [[nodiscard]] const Trial& baseline() const { return trials.front(); }
  [[nodiscard]] double speedup() const { return best ? baseline().time_us() / trials[*best].time_us() : 1; }
};

constexpr std::string_view to_string(Retuning::Verdict verdict) {
  return Retuning::verdict_names.at(static_cast<std::size_t>(verdict));
}

struct ObservedKernel {
  std::string symbol;  // mangled
  std::string name;
  GpuModel gpu;
  int registers = 0;
  std::int64_t static_shared_bytes = 0;
  std::int64_t launches = 0;
  std::int64_t graph_launches = 0;   // of those
  std::int64_t failed_launches = 0;  // besides those
  double total_us = 0;
  std::vector<ObservedShape> shapes;  // costliest first, and only the costliest; empty if no launch ran
  std::vector<Finding> findings;
  std::optional<Retuning> tuning;
  std::int64_t untimed_launches = 0;  // of `launches`: they count at the mean time of their shape

  [[nodiscard]] const ObservedShape* find(const Shape& shape) const;
};

/// One run of a program, or of one of its processes.
struct Observation {
  std::string program;  // "python3 train.py"; other arguments may be secrets, and are not kept
  std::string stamp;    // changes with the files that the command names
  int exit_status = 0;  // 128 + N after signal N
  int processes = 0;    // that started CUDA
  std::vector<ObservedKernel> kernels;  // costliest first
  std::vector<std::string> warnings;

  [[nodiscard]] double total_us() const;
  /// Of all kernels' time.
  [[nodiscard]] double share(double time_us) const;
  [[nodiscard]] const ObservedKernel* find(const GpuModel& gpu, std::string_view symbol) const;
  [[nodiscard]] bool was_ended_by_trial() const;

  /// Adds another process's launches, and sorts.
  void add(const Observation& other);
};

}  // namespace autotune
