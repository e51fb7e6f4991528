// The selection rule: choose the GPU, then the size, then compute the grid.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string>

#include <autotune/config.hpp>
#include <autotune/detail/driver.hpp>
#include <autotune/detail/table.hpp>
#include <autotune/error.hpp>

namespace autotune::detail {

/// Picks a table with the GPU's compute capability. It prefers the same name, then the closest SM count.
inline DeviceTable target_for(const Kernel& kernel, const GpuModel& gpu) {
  DeviceTable target{kernel.name, kernel.untuned, gpu.sm_count, false};
  int least = -1;
  for (const Table& table : kernel.tables) {
    if (table.compute_capability != gpu.compute_capability) continue;
    const int distance = (gpu.name == table.gpu ? 0 : 1 << 20) + std::abs(table.sm_count - gpu.sm_count);
    if ((least >= 0 && distance >= least) || (distance > 0 && table.sizes.size == 0)) continue;
    least = distance;
    target.table = &table;
    target.same_model = distance == 0;
  }
  return target;
}

/// The logarithm of this ratio is the sum of log distances, so it ranks sizes alike and is cheaper.
template <int Axes>
double size_ratio(const Size& one, const Size& other) {
  double larger = 1;
  double smaller = 1;
  for (int axis = 0; axis < Axes; ++axis) {
    const auto a = static_cast<double>(one[axis] > 0 ? one[axis] : 1);
    const auto b = static_cast<double>(other[axis] > 0 ? other[axis] : 1);
    larger *= std::max(a, b);
    smaller *= std::min(a, b);
  }
  return larger / smaller;
}

/// Returns the tuned size with the least sum of log distances, the smaller on a tie. The table must have one.
template <int Axes>
const TunedSize& nearest(const Table& table, const Size& size) {
  std::size_t best = 0;
  if constexpr (Axes == 1) {
    for (const TunedSize& tuned : table.sizes) best += size[0] > tuned.up_to ? 1 : 0;
  } else {
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0; i < table.sizes.size; ++i) {
      const double ratio = size_ratio<Axes>(size, table.sizes[i].size);
      best += (i - best) * static_cast<std::size_t>(ratio < least);  // as a branch, it would mispredict
      least = std::min(least, ratio);
    }
  }
  return table.sizes[best];
}

constexpr Match match_of(const DeviceTable& target, bool same_size) {
  if (!target.same_model) return Match::near_gpu;
  return same_size ? Match::exact : Match::near_size;
}

constexpr std::int64_t grid_cap(const DeviceTable& target, const Choice& choice) {
  return grid_cap(*target.table->rule, std::int64_t{choice.waves} * choice.blocks_per_sm * target.sm_count);
}

/// The largest uncapped grid whose work the capped one may take on. Beyond it, the cap grows.
constexpr std::int64_t most_capped_blocks(const DeviceTable& target, const Choice& choice) {
  const std::int64_t cap = grid_cap(target, choice);
  return choice.max_steps > 0 && cap < max_grid_x ? cap * choice.max_steps : max_grid_x;
}

[[noreturn]] inline void refuse(const DeviceTable& target, const Size& size, const std::string& reason) {
  std::string text = std::string(target.name) + '(';
  for (int axis = 0; axis < target.table->rule->axis_count; ++axis) {
    text += (axis > 0 ? ", " : "") + std::to_string(size[axis]);
  }
  throw Error(text + ") cannot be launched: " + reason);
}

inline Config by_formulas(const DeviceTable& target, const Choice& choice, const Size& size, Match match) {
  for (const std::int64_t value : size) {
    if (value < 0) refuse(target, size, "a size is negative");
  }
  const GridShape shape = shape_of(target, choice, size);
  const Choice& baseline = target.table->baseline;
  if (&choice != &baseline && (shape.failure != nullptr || shape.empty)) {
    return by_formulas(target, baseline, size, Match::baseline);
  }
  if (shape.failure != nullptr) refuse(target, size, shape.failure);
  return {shape.grid,
          choice.block,
          static_cast<std::size_t>(shape.shared_bytes),
          match,
          {&target, &choice, size, shape.empty}};
}

template <int Axes>
Config select(const DeviceTable& target, const Size& size) {
  const Table& table = *target.table;
  const Choice* choice = &table.baseline;
  Match match = Match::baseline;
  if (table.sizes.size != 0) {
    const TunedSize& tuned = nearest<Axes>(table, size);
    bool same_size = true;
    for (int axis = 0; axis < Axes; ++axis) same_size &= tuned.size[axis] == size[axis];
    bool serves_here = tuned.valid_at_other_sizes;
    for (const Size& slow : tuned.slow_sizes)
      serves_here = serves_here && size_ratio<Axes>(size, tuned.size) < size_ratio<Axes>(size, slow);
    if (serves_here || (same_size && table.sm_count == target.sm_count)) {
      choice = &tuned.choice;
      match = match_of(target, same_size);
    }
  }

  const Shortcut& shortcut = choice->shortcut;
  for (int axis = 0; axis < Axes; ++axis) {
    if (static_cast<std::uint64_t>(size[axis]) - 1 >= shortcut.limit[axis]) {
      return by_formulas(target, *choice, size, match);
    }
  }
  const auto blocks = [&](int dimension) -> unsigned {
    const int axis = shortcut.axis[dimension];
    if (axis < 0) return shortcut.divisor[dimension];
    return static_cast<std::uint32_t>(size[Axes == 1 ? 0 : axis] - 1) / shortcut.divisor[dimension] + 1;
  };
  const std::int64_t cap = grid_cap(target, *choice);
  const std::int64_t x = blocks(0);
  if (x > most_capped_blocks(target, *choice)) return by_formulas(target, *choice, size, match);
  return {{static_cast<unsigned>(x < cap ? x : cap), blocks(1), blocks(2)},
          choice->block,
          shortcut.shared_bytes,
          match,
          {&target, choice, size, false}};
}

/// For callers that learn the number of axes at run time.
inline Config select(const DeviceTable& target, const Size& size) {
  static_assert(max_axes == 4);
  switch (target.table->rule->axis_count) {
    case 1: return select<1>(target, size);
    case 2: return select<2>(target, size);
    case 3: return select<3>(target, size);
    default: return select<4>(target, size);
  }
}

}  // namespace autotune::detail
