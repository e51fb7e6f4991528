#include "capture/work_division.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace autotune {
namespace {

using Division = WorkDivision::Kind;

unsigned divide_up(std::int64_t value, std::int64_t divisor) {
  return static_cast<unsigned>((value + divisor - 1) / divisor);
}

class DivisionFinder {
 public:
  DivisionFinder(const Shape& own, const KernelInfo& kernel, const Gpu& gpu, ShapeTester& tester)
      : own_(own), kernel_(kernel), gpu_(gpu), tester_(tester) {}

  WorkDivision find() {
    const bool is_free = kernel_.blocks.freedom == BlockFreedom::any;
    const auto threads = threads_of(own_.grid, own_.block);
    WorkDivision division{.allows_wider = !may_overrun_shared_array(kernel_, own_.block),
                          .allows_part_of_warp = is_free && !kernel_.may_wait};
    for (int axis = 0; axis < 3; ++axis)
      division.varies.at(axis) = is_free ? threads.at(axis) > 1 : sides_of(own_.block).at(axis) > 1;
    division.varies[0] = true;
    division.loops_over_grid = kernel_.blocks.reads_grid_size && loops_over_grid(0);

    if (kernel_.blocks.proves(own_.block, own_.block)) {
      division.kind = Division::by_thread;
    } else if (has_idle_half(division)) {
      division.kind = Division::unclear;
    } else {
      division.kind = division.loops_over_grid ? Division::by_thread : kind_by_trial(division.allows_wider);
    }
    if (division.loops_over_grid && division.allows_wider) division.allows_wider = !fails_when_wider();
    if (division.kind == Division::by_block) division.allows_narrower = loops_over_block();
    for (int axis = 0; axis < 3 && division.kind == Division::by_thread; ++axis) {
      division.has_bounds_check.at(axis) =
          division.varies.at(axis) && tester_.passes(with_blocks(axis, blocks(axis) + cluster(axis)));
    }
    return division;
  }

 private:
  [[nodiscard]] unsigned blocks(int axis) const { return sides_of(own_.grid).at(axis); }
  [[nodiscard]] unsigned cluster(int axis) const { return sides_of(kernel_.resources.cluster).at(axis); }

  [[nodiscard]] Shape with_blocks(int axis, unsigned count) const {
    return {with_side(own_.grid, axis, divide_up(count, cluster(axis)) * cluster(axis)), own_.block,
            own_.shared_bytes};
  }

  [[nodiscard]] Shape with_width(unsigned width, bool keeps_threads) const {
    Shape shape =
        keeps_threads ? with_blocks(0, divide_up(std::int64_t{own_.grid.x} * own_.block.x, width)) : own_;
    shape.block.x = width;
    shape.shared_bytes *= divide_up(width, own_.block.x);
    return shape;
  }

  /// Whether the kernel's code allows twice the width. A block that it rules out is likely to fault, which
  /// costs a new worker.
  [[nodiscard]] bool can_try_double_width() const {
    return 2 * own_.block.x <= kernel_.blocks.longest_sides[0] &&
           std::cmp_less_equal(2 * own_.block.volume(), kernel_.resources.max_threads);
  }

  /// A wider block may overrun a static shared array, and would then fault again with each grid of the
  /// search.
  bool fails_when_wider() {
    return kernel_.resources.static_shared_bytes > 0 && own_.shared_bytes == 0 && can_try_double_width() &&
           !tester_.passes(with_width(2 * own_.block.x, true));
  }

  /// Threads that had no work can be left out too. Only a loop makes the launch slower when they are.
  bool passes_and_is_slower(const Shape& shape) {
    constexpr double clearly = 1.3;
    return tester_.passes(shape) && tester_.time_us(shape) > clearly * tester_.time_us(own_);
  }

  bool loops_over_grid(int axis) {
    const auto sm_count = static_cast<unsigned>(gpu_.model.sm_count);
    if (blocks(axis) > cluster(axis) && !tester_.passes(with_blocks(axis, blocks(axis) / 2))) return false;
    if (own_.grid.volume() >= sm_count / 2) {
      const auto across = static_cast<std::int64_t>(own_.grid.volume() / blocks(axis));
      const unsigned few = std::min(divide_up(blocks(axis), 4), divide_up(sm_count / 4 + 1, across));
      return few < blocks(axis) && passes_and_is_slower(with_blocks(axis, few));
    }
    // A grid this small shows its loop by gaining from more blocks.
    const Shape larger = with_blocks(axis, 4 * blocks(axis));
    return tester_.passes(larger) && 1.5 * tester_.time_us(larger) < tester_.time_us(own_);
  }

  bool has_idle_half(const WorkDivision& division) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!division.varies.at(axis) || blocks(axis) < 2 * cluster(axis)) continue;
      if (!tester_.passes(with_blocks(axis, blocks(axis) / 2))) continue;
      if (axis == 0 ? !division.loops_over_grid : !loops_over_grid(axis)) return true;
    }
    return false;
  }

  // A kernel with a block for each row may pass with more blocks too, so the same grid is tried first.
  Division kind_by_trial(bool allows_wider) {
    const unsigned width = own_.block.x;
    if (kernel_.blocks.tied_sides[0] != 0 && own_.block.volume() == width) return Division::tied;
    const bool can_halve = width % 2 == 0;
    const bool can_double = allows_wider && can_try_double_width();
    if (can_halve && tester_.passes(with_width(width / 2, false))) return Division::by_block;
    if (can_halve && tester_.passes(with_width(width / 2, true))) return Division::by_thread;
    if (can_double && tester_.passes(with_width(2 * width, true))) return Division::by_thread;
    return can_double && tester_.passes(with_width(2 * width, false)) ? Division::by_block : Division::tied;
  }

  /// A row may just happen to be short enough for a narrower block. Only a loop makes that right for longer
  /// rows.
  bool loops_over_block() {
    return own_.block.volume() == own_.block.x &&
           std::ranges::any_of(std::array{32U, 2U}, [&](unsigned width) {
             return width < own_.block.x && passes_and_is_slower(with_width(width, false));
           });
  }

  const Shape& own_;
  const KernelInfo& kernel_;
  const Gpu& gpu_;
  ShapeTester& tester_;
};

/// Adds the powers of two that give from a quarter of the threads that the GPU holds to sixteen times as
/// many.
void add_grid_doublings(const Shape& own, const Gpu& gpu, Spec& spec) {
  constexpr int most = 12;
  const double fill =
      std::log2(static_cast<double>(gpu.model.sm_count) * gpu.max_threads_per_sm /
                static_cast<double>(own.grid.volume()) / static_cast<double>(own.block.volume()));
  Parameter& doublings = spec.params.emplace_back(Parameter{.name = grid_doublings, .values = {0}});
  for (int value = -most; value <= most; ++value) {
    if (value != 0 && value >= std::min(fill - 2, double{most}) && value <= fill + 4)
      doublings.values.push_back(value);
  }
  std::ranges::sort(doublings.values);
  spec.baseline.params = {{grid_doublings, 0}};
  spec.rule.params = spec.rule.launch_params = {grid_doublings};
  spec.rule.extent[0] = fmt::format("ceil_div(threads_x << max({0}, 0), 1 << max(-{0}, 0))", grid_doublings);
}

/// A launch with fewer warps than the GPU has schedulers leaves some idle. Spreading its threads over more
/// warps then costs nothing, and each warp waits for fewer scattered loads and diverges less.
void add_parts_of_warps(const Shape& own, const Gpu& gpu, Spec& spec) {
  constexpr std::int64_t warps_per_sm = 8;
  const std::int64_t threads = threads_of(own.grid, own.block)[0];
  std::vector<std::int64_t> sides;
  for (const std::int64_t side : {4, 8, 16}) {
    if (threads <= side * warps_per_sm * gpu.model.sm_count) sides.push_back(side);
  }
  if (sides.empty()) return;
  for (std::int64_t side = warp_size; side <= max_threads_per_block; side += warp_size) sides.push_back(side);
  spec.block[0] = sides;
}

}  // namespace

WorkDivision find_work_division(const Shape& own, const KernelInfo& kernel, const Gpu& gpu,
                                ShapeTester& tester) {
  return DivisionFinder(own, kernel, gpu, tester).find();
}

bool may_overrun_shared_array(const KernelInfo& kernel, Dims block) {
  return kernel.functions.empty() &&
         kernel.resources.static_shared_bytes >= static_cast<std::int64_t>(block.volume());
}

void set_launch_rule(const Shape& own, const WorkDivision& division, const Gpu& gpu, Spec& spec) {
  const bool counts_threads = division.kind == Division::by_thread;
  const bool is_varied = counts_threads || division.kind == Division::by_block;
  const auto threads = threads_of(own.grid, own.block);
  const int rank = threads[2] > 1 ? 3 : 1 + static_cast<int>(threads[1] > 1);
  Values size;
  spec.block_rank = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const unsigned side = sides_of(own.block).at(axis);
    const std::string name = extent_size_name(counts_threads, axis);
    if (axis < rank) size.push_back({name, counts_threads ? threads.at(axis) : sides_of(own.grid).at(axis)});
    if (!is_varied || !division.varies.at(axis) || axis >= rank) {
      spec.block.at(axis) = {side};
      continue;
    }
    spec.block_rank = axis + 1;
    const char* block = block_names.at(axis);
    if (!division.allows_narrower) spec.where.push_back(fmt::format("{} >= {}", block, side));
    // Any block that divides the threads will do. Of the others, only those that programs commonly use are
    // tried.
    spec.where.push_back(
        counts_threads && !division.has_bounds_check.at(axis)
            ? fmt::format("{} % {} == 0", name, block)
            : fmt::format("{0} == {1} or {0} == next_pow2({0}) or 4 * {0} == 3 * next_pow2({0})", block,
                          side));
  }
  const std::uint64_t volume = own.block.volume();
  if (!division.allows_wider) spec.where.push_back(fmt::format("block_x * block_y * block_z <= {}", volume));
  spec.sizes = {size};
  spec.waves = {0};
  spec.rule.counts_threads = counts_threads;
  spec.rule.axes = spec.rule.extent = names_of(size);
  if (own.shared_bytes > 0) {
    spec.rule.shared_bytes =
        fmt::format("max({0}, ceil_div({0} * block_x * block_y * block_z, {1}))", own.shared_bytes, volume);
  }
  if (!counts_threads) return;
  if (division.loops_over_grid) return add_grid_doublings(own, gpu, spec);
  // A block that is wider than the whole launch only adds idle threads.
  spec.where.push_back(fmt::format("block_x <= max(threads_x, {})", own.block.x));
  if (division.allows_part_of_warp && rank == 1) add_parts_of_warps(own, gpu, spec);
}

}  // namespace autotune
