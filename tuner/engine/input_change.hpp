// A lookup knows only the problem's size, so a program may launch the winner with other scalars and other
// data than the spec has. An InputChange gives a probe such inputs, chosen from what the kernel's code does
// with them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/launch_planner.hpp"

namespace autotune {

struct InputChange {
  enum class Kind : std::uint8_t {
    none,
    ordinary_factors,  // Each float that is 0 or 1 has another value, and no two have the same.
    scalar,            // The scalar `name` has `value`.
    constant_buffer,   // Each element of the buffer `name` has `value`, which the kernel compares it with.
    buffer_beyond,     // Its elements lie between `value` and twice that.
    largest_integers,  // Every integer input is as large as it may be.
    opposed_integers,  // The first is as large, and the others are as small.
    random_start,      // The output `name` holds random values before the launch.
  };
  Kind kind = Kind::none;
  std::string name;
  double value = 0;

  auto operator<=>(const InputChange&) const = default;

  [[nodiscard]] bool changes_scalars() const {
    return kind == Kind::ordinary_factors || kind == Kind::scalar;
  }
  [[nodiscard]] bool changes_data() const { return kind > Kind::scalar; }
  /// The words for it in a message, such as "radius=64".
  [[nodiscard]] std::string describe() const;

  void apply(const Spec& spec, KernelCall& call) const;
  /// The data stays within each buffer's `range`, and an input's `fill` or `file` never changes.
  /// Another scalar may make the kernel read an output, which therefore gets data in place of its poison.
  void apply(std::vector<Buffer>& buffers) const;
};

/// The values above `value` at which a radius or a count outgrows a block: each power of two up to the
/// largest block, and the number before it.
std::vector<std::int64_t> block_sized_values_above(std::int64_t value);

/// Returns changes that give each constant argument the other values that may steer the kernel.
std::vector<InputChange> scalar_changes(LaunchPlanner& planner, const KernelConfig& config);

/// Returns changes that give each flag its other values. A flag is a `bool`, an enum, or an integer that is 0
/// or 1 at this size and reaches no address. A float is one too if it is 0 or 1, or is compared with either.
std::vector<InputChange> flag_changes(LaunchPlanner& planner, const KernelConfig& config, const Values& size);

/// Returns changes that raise to `long_row` each integer that the kernel compares an index with, if it is
/// below `raised_below` at this size.
std::vector<InputChange> bound_changes(LaunchPlanner& planner, const KernelConfig& config, const Values& size,
                                       std::int64_t raised_below);

/// Other values for the scalars of a captured launch, whose memory cannot grow. A size is lowered a little,
/// a flag is flipped, and a small count is raised to the width of the baseline's block. A float that is 0 or
/// 1 changes too.
std::vector<InputChange> captured_scalar_changes(const Spec& spec);

/// Returns the changes of data that are likeliest to overflow a thread's counters.
std::vector<InputChange> data_changes(LaunchPlanner& planner, const KernelConfig& config);

/// An unordered output must fill the baseline's slots, though in any order. Returns changes that start each
/// with random values, since those that are left over then show which slots were not written.
std::vector<InputChange> unordered_output_changes(LaunchPlanner& planner, const KernelConfig& config);

}  // namespace autotune
