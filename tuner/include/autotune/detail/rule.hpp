// How a block, a grid cap and a problem size become a launch. Tuning and every lookup go through here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <autotune/detail/formula.hpp>
#include <autotune/dims.hpp>

namespace autotune::detail {

inline constexpr int max_axes = 4;
inline constexpr int max_variables = 64;
inline constexpr std::int64_t max_grid_x = 2147483647;
inline constexpr std::int64_t max_grid_yz = 65535;

/// The index in Variables of each name that expressions use. Sizes that are not axes follow the parameters.
namespace slot {
inline constexpr int block = 0;
inline constexpr int grid = 3;
inline constexpr int sm_count = 6;
inline constexpr int axes = 7;
inline constexpr int params = axes + max_axes;
}  // namespace slot

using Size = std::array<std::int64_t, max_axes>;
using Variables = std::array<std::int64_t, max_variables>;

/// std::span, for C++17.
template <class T>
struct List {
  const T* data = nullptr;
  std::size_t size = 0;

  [[nodiscard]] constexpr const T* begin() const { return data; }
  [[nodiscard]] constexpr const T* end() const { return data + size; }
  constexpr const T& operator[](std::size_t i) const { return data[i]; }
};

struct Condition {
  int formula;
  const char* failure;
};

struct Rule {
  const Node* nodes;
  int axis_count;
  bool counts_threads;  // `extent` is in threads; otherwise in blocks
  std::array<int, 3> extent;
  int shared_bytes;
  List<Condition> conditions;
  std::int64_t max_grid;  // 0: none
  Dims cluster;
  bool cooperative;
};

struct GridShape {
  Dims grid;
  std::int64_t shared_bytes = 0;
  bool empty = false;
  const char* failure = nullptr;
};

/// The most blocks along x, given `resident_cap` (waves x blocks per SM x SMs, or 0 for none).
constexpr std::int64_t grid_cap(const Rule& rule, std::int64_t resident_cap) {
  std::int64_t cap = std::numeric_limits<std::int64_t>::max();
  if (resident_cap > 0) cap = resident_cap;
  if (rule.max_grid > 0 && rule.max_grid < cap) cap = rule.max_grid;
  return cap;
}

/// Raises the cap until no block does the work of more than `max_steps` of the `blocks` in an uncapped grid.
/// If `max_steps` is 0, the cap is never raised.
constexpr std::int64_t grown_cap(std::int64_t resident_cap, std::int64_t blocks, std::int64_t max_steps) {
  if (resident_cap <= 0 || max_steps <= 0) return resident_cap;
  const std::int64_t needed = (blocks - 1) / max_steps + 1;
  return needed > resident_cap ? needed : resident_cap;
}

/// A cluster lies within one group of SMs, a GPC, so each group may have a few SMs that no cluster can use.
/// How many differs even between cards of one model. This returns the SMs that can always be used, given that
/// the groups have at least 12 on average.
constexpr std::int64_t sms_for_clusters(std::int64_t sm_count, std::int64_t cluster_blocks) {
  const std::int64_t usable = sm_count - (cluster_blocks - 1) * ((sm_count + 11) / 12);
  return usable > (sm_count + 1) / 2 ? usable : (sm_count + 1) / 2;
}

/// Reads the block, sizes and parameters from `variables`, and writes the grid there.
inline GridShape shape_of(const Rule& rule, Variables& variables, std::int64_t resident_cap,
                          std::int64_t max_steps = 0) {
  GridShape shape;
  FormulaEvaluator evaluate(rule.nodes, variables.data());
  const std::array<std::int64_t, 3> cluster{rule.cluster.x, rule.cluster.y, rule.cluster.z};
  if (const std::int64_t sm_count = variables[slot::sm_count]; rule.cooperative && sm_count > 0)
    resident_cap = resident_cap / sm_count * sms_for_clusters(sm_count, cluster[0] * cluster[1] * cluster[2]);
  for (int axis = 0; axis < 3; ++axis) {
    std::int64_t blocks = evaluate(rule.extent[axis]);
    if (blocks <= 0) {
      shape.empty = true;
      continue;
    }
    if (rule.counts_threads) blocks = (blocks - 1) / variables[slot::block + axis] + 1;
    std::int64_t clusters = (blocks - 1) / cluster[axis] + 1;
    const std::int64_t most = grid_cap(rule, grown_cap(resident_cap, blocks, max_steps)) / cluster[axis];
    if (axis == 0 && clusters > most) clusters = most > 0 ? most : 1;
    if (clusters > (axis == 0 ? max_grid_x : max_grid_yz) / cluster[axis]) {
      shape.failure = "the grid would exceed CUDA's limit of 2147483647 x 65535 x 65535 blocks";
      continue;
    }
    variables[slot::grid + axis] = clusters * cluster[axis];
  }
  if (evaluate.error() != nullptr) return {{}, 0, false, evaluate.error()};
  if (shape.empty) return {{}, 0, true, nullptr};
  if (shape.failure != nullptr) return shape;

  const auto grid = [&](int axis) { return static_cast<unsigned>(variables[slot::grid + axis]); };
  shape.grid = {grid(0), grid(1), grid(2)};
  for (const Condition& condition : rule.conditions) {
    if (evaluate(condition.formula) == 0) return {shape.grid, 0, false, condition.failure};
  }
  shape.shared_bytes = evaluate(rule.shared_bytes);
  shape.failure = shape.shared_bytes < 0 ? "shared_bytes is negative" : evaluate.error();
  return shape;
}

}  // namespace autotune::detail
