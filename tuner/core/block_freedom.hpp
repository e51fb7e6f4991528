// What a kernel's code says about the blocks that it can be launched with. `analysis/` finds it out.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/gpu.hpp"

namespace autotune {

enum class BlockFreedom : std::uint8_t {
  tested,  // Nothing is proved, so another block size must be tested.
  fixed,   // The kernel's code assumes one block size.
  any,     // It is proved that every launch with the same threads on each axis does the same.
};

inline constexpr std::array<std::string_view, 3> block_freedom_names{"tested", "fixed", "any"};

constexpr std::string_view to_string(BlockFreedom freedom) {
  return block_freedom_names.at(static_cast<std::size_t>(freedom));
}

struct BlockAnalysis {
  BlockFreedom freedom = BlockFreedom::tested;
  std::string reason = "there is no PTX to read";
  /// Whether a `tested` kernel is proved to do the same with any one-dimensional block of whole warps.
  bool is_free_of_whole_warps = false;

  /// On each axis, the side that the kernel's indices assume, or 0 if they assume none.
  std::array<unsigned, 3> tied_sides{};
  /// On each axis, the longest side with which no thread writes past a static shared array.
  std::array<unsigned, 3> longest_sides{max_threads_per_block, max_threads_per_block, max_threads_per_block};

  /// The axes that are in use. An axis that the kernel only folds into x does not count.
  int thread_rank = 1;  // of threadIdx
  int block_rank = 0;   // of blockIdx; it is 0 if the kernel ignores that
  bool reads_grid_size = false;

  /// Whether it is proved that a launch with `block` runs the same threads as one with `baseline` does.
  [[nodiscard]] bool proves(Dims block, Dims baseline) const {
    const auto is_whole_warps = [](Dims dims) { return dims.x % warp_size == 0 && dims.volume() == dims.x; };
    return freedom == BlockFreedom::any ||
           (is_free_of_whole_warps && is_whole_warps(block) && is_whole_warps(baseline));
  }
};

/// The sides of a block or a grid, so that a loop can go over the axes.
constexpr std::array<unsigned, 3> sides_of(Dims dims) { return {dims.x, dims.y, dims.z}; }

/// The threads that a launch has on each axis.
constexpr std::array<std::int64_t, 3> threads_of(Dims grid, Dims block) {
  return {std::int64_t{grid.x} * block.x, std::int64_t{grid.y} * block.y, std::int64_t{grid.z} * block.z};
}

constexpr Dims with_side(Dims dims, int axis, unsigned side) {
  return {axis == 0 ? side : dims.x, axis == 1 ? side : dims.y, axis == 2 ? side : dims.z};
}

constexpr char axis_name(int axis) { return static_cast<char>('x' + axis); }

}  // namespace autotune
