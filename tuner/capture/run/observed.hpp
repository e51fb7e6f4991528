// What `autotune run` saw of a program, as plain values.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capture/capture.hpp"
#include "core/gpu.hpp"
#include "core/trial.hpp"

namespace autotune {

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

/// What came of tuning a kernel at a real launch. Only a stored run of format 1 can have the verdict `fatal`.
struct Retuning {
  enum class Verdict : std::uint8_t { faster, kept, tied, unverifiable, skipped, fatal };
  static constexpr std::array<std::string_view, 6> verdict_names{"faster",       "kept",    "tied",
                                                                 "unverifiable", "skipped", "fatal"};

  Verdict verdict = Verdict::skipped;
  std::string reason;               // For `faster`, it says what to type.
  std::vector<Trial> trials;        // never empty: the first is the program's own launch
  std::optional<std::size_t> best;  // only if `faster`
  std::string site;                 // where the program makes the launch
  bool is_proved = false;           // The winner runs the same threads of a kernel that is free of its block.
  std::string evidence;             // It says what was proved or tested.
  std::vector<std::string> needs;   // The advice holds only where these do.
  double applied_speedup = 0;       // It is that of the winner which `run --apply` will use, or 0.

  [[nodiscard]] const Trial& baseline() const { return trials.front(); }
  [[nodiscard]] double speedup() const { return best ? baseline().time_us() / trials[*best].time_us() : 1; }
};

/// A result with no trial but the program's own launch.
Retuning untried(const Shape& own, Retuning::Verdict verdict, std::string reason);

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
  std::string library{};              // It names the library that launches it, such as "cuBLAS", if one does.
  std::int64_t applied_launches = 0;  // These, of `launches`, were replaced by `run --apply`.
  std::string winners_file{};         // It names the file that their winners came from.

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

  /// Adds another process's launches, and sorts.
  void add(const Observation& other);
};

}  // namespace autotune
