// What a lookup reads: constexpr in a generated header, built from the profiles by autotune::find.
#pragma once

#include <array>
#include <cstdint>

#include <autotune/detail/rule.hpp>

struct autotune_param;  // NOLINT(readability-identifier-naming): the C interface defines it

namespace autotune::detail {

/// A generated header fills these structs, Rule and Node by position. Raise this when one of them, Op or
/// the parameters of Generated change.
inline constexpr int table_layout = 4;

/// A launch rule simplified, for one Choice, to one division for each axis of the grid. It is valid while
/// every size[a] is within [1, limit[a]]. Limits of 0 send every size through the formulas.
struct Shortcut {
  std::array<std::uint32_t, max_axes> limit;
  std::array<int, 3> axis;  // -1: that dimension of the grid is `divisor` itself
  std::array<std::uint32_t, 3> divisor;
  std::uint32_t shared_bytes;
};

/// A tuned config or a baseline, in the form that a lookup reads.
struct Choice {
  Dims block;
  int waves;
  int blocks_per_sm;
  int carveout;  // -1: the driver's default
  std::int64_t max_shared_bytes;
  List<std::int64_t> params;
  int form;            // which of a generated header's config types this is
  bool substitutable;  // The baseline's launch fits the same function and arguments.
  Shortcut shortcut;
  std::int64_t max_steps;  // A capped grid grows before a block does the work of more blocks. 0 is no limit.
  Size max_size;           // It serves no size beyond this on any axis. 0 is no limit.
  const autotune_param* named_params = nullptr;  // A generated header has none.
};

struct TunedSize {
  Size size;
  std::int64_t up_to;         // with one axis: the largest size that is nearest to this one
  bool valid_at_other_sizes;  // passed the probes, so it may serve other sizes
  Choice choice;
  List<Size> slow_sizes;  // It was slower than the baseline at these, and serves no size nearer to one.
};

/// One kernel on one GPU model.
struct Table {
  const char* gpu;
  int compute_capability;  // 90 for 9.0
  int sm_count;
  const Rule* rule;
  Choice baseline;
  List<TunedSize> sizes;  // ascending
  bool has_carveouts;     // Some winner sets one, which stays on the function until it is set again.
  int architecture;       // the virtual one that was measured, as 75 for compute_75; 0 if it is not known
  bool relocatable;       // It was measured with -rdc.
};

struct Kernel {
  const char* name;
  List<Table> tables;
  const Table* untuned;  // for a GPU with no table: a baseline and no sizes
};

/// A table, as it applies to a GPU that is present.
struct DeviceTable {
  const char* name = nullptr;
  const Table* table = nullptr;
  int sm_count = 1;
  bool same_model = false;
};

/// The launch that `choice` gives at `size`, by the formulas.
inline GridShape shape_of(const DeviceTable& target, const Choice& choice, const Size& size) {
  Variables variables{choice.block.x, choice.block.y, choice.block.z};
  variables[slot::sm_count] = target.sm_count;
  for (int axis = 0; axis < max_axes; ++axis) variables[slot::axes + axis] = size[axis];
  for (std::size_t i = 0; i < choice.params.size; ++i) variables[slot::params + i] = choice.params[i];
  const std::int64_t cap = std::int64_t{choice.waves} * choice.blocks_per_sm * target.sm_count;
  GridShape shape = shape_of(*target.table->rule, variables, cap, choice.max_steps);
  for (int axis = 0; axis < max_axes; ++axis) {
    if (choice.max_size[axis] > 0 && size[axis] > choice.max_size[axis])
      shape.failure = "it was not checked with so much work for a thread";
  }
  if (shape.failure != nullptr || shape.shared_bytes <= choice.max_shared_bytes) return shape;
  // Whatever lets the baseline's launch have its shared memory lets this one have as much.
  const Choice& baseline = target.table->baseline;
  const GridShape usual =
      choice.substitutable && &choice != &baseline ? shape_of(target, baseline, size) : GridShape{};
  if (usual.failure != nullptr || shape.shared_bytes > usual.shared_bytes)
    shape.failure = "it needs more shared memory than a block may have";
  return shape;
}

}  // namespace autotune::detail
