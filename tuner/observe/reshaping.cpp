#include "observe/reshaping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/occupancy.hpp"

namespace autotune {
namespace {

using Sides = std::array<std::int64_t, 3>;

Sides sides_of(const Dims& dims) { return {dims.x, dims.y, dims.z}; }

Dims dims_of(const std::int64_t* sides) {
  return {static_cast<unsigned>(sides[0]), static_cast<unsigned>(sides[1]), static_cast<unsigned>(sides[2])};
}

std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

bool is_flat(const Dims& block) { return block.y == 1 && block.z == 1; }

/// Few, because any trial may end the program.
bool is_common(std::int64_t threads) {
  return std::has_single_bit(static_cast<std::uint64_t>(threads % 3 == 0 ? threads / 3 : threads));
}

}  // namespace

Reshaping::Reshaping(const Intercepted& launch, Division division) : launch_(launch), division_(division) {
  const Sides grid = sides_of(launch.own.grid);
  const Sides block = sides_of(launch.own.block);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t launched = grid.at(axis) * block.at(axis);
    std::int64_t size = 0;
    for (const std::int64_t scalar : launch.scalars) {
      // With one block, any small number would pass for the size.
      if (grid.at(axis) > 1 && scalar > launched - block.at(axis) && scalar <= launched)
        size = std::max(size, scalar);
    }
    extents_.at(axis) = {size > 0 ? size : launched, size > 0, size > 0 && size < launched};
  }
}

Point Reshaping::own_point() const {
  return {launch_.own.block.x, launch_.own.block.y, launch_.own.block.z, 0};
}

bool Reshaping::grid_follows_block() const { return launch_.own.block.x > 1 && extents_[0].is_argument; }

Space Reshaping::space() const {
  const Point own = own_point();
  const bool flat = is_flat(launch_.own.block);
  Space space{{{"block_x"}, {"block_y"}, {"block_z"}, {"waves", {0}}}};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::vector<std::int64_t>& sides = space.parameters[axis].values;
    sides = {own[axis]};
    // A side of 1 usually means that the kernel does not read that threadIdx. Along x it may instead be why
    // no access coalesces.
    if (own[axis] == 1 && axis > 0) continue;
    for (std::int64_t side = flat ? warp_size : 1; side <= max_threads_per_block;
         side += flat ? warp_size : side) {
      if (side != own[axis]) sides.push_back(side);
    }
    std::ranges::sort(sides);
  }
  if (division_ == Division::by_stride) space.parameters[3].values = {0, 1, 2, 4, 16};
  space.admits = [this](const Point& point) { return admits(point); };
  return space;
}

bool Reshaping::admits(const Point& point) const {
  const Dims block = dims_of(point.data());
  if (block == launch_.own.block) return true;
  if (block.volume() % warp_size != 0 || block.volume() > max_threads_per_block) return false;
  if (division_ != Division::by_thread) return is_common(point[0]);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    // A thread past the end could write where no comparison looks.
    if (!extents_.at(axis).is_checked && extents_.at(axis).threads % point[axis] != 0) return false;
    if (ceil_div(extents_.at(axis).threads, point[axis]) > (axis == 0 ? INT32_MAX : UINT16_MAX)) return false;
  }
  return !extents_[0].is_checked || is_common(point[0]);
}

Launch Reshaping::launch_at(const Point& point) const {
  const Shape& own = launch_.own;
  Launch launch{{dims_of(point.data()), static_cast<int>(point[3])}, own.grid, own.shared_bytes};
  const auto threads = static_cast<std::int64_t>(launch.config.block.volume());
  // What the shared memory depends on is unknown, and too much is harmless.
  launch.shared_bytes = std::max(
      own.shared_bytes, ceil_div(own.shared_bytes * threads, static_cast<std::int64_t>(own.block.volume())));
  if (division_ == Division::by_block) return launch;

  Sides grid{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    grid.at(axis) = ceil_div(extents_.at(axis).threads, point[axis]);
  if (launch.config.waves > 0) {
    const Occupancy occupancy =
        occupancy_of(launch_.gpu, launch_.resources, launch.config.block, launch.shared_bytes);
    grid[0] = point[3] * occupancy.blocks_per_sm * launch_.gpu.model.sm_count / (grid[1] * grid[2]);
  }
  grid[0] = std::clamp<std::int64_t>(grid[0], 1, INT32_MAX);
  launch.grid = dims_of(grid.data());
  return launch;
}

std::optional<Point> Reshaping::neighbour() const {
  const Space all = space();
  const Point own = own_point();
  const auto own_threads = static_cast<std::int64_t>(launch_.own.block.volume());
  std::optional<Point> nearest;
  std::tuple<bool, bool, bool, std::int64_t> least;
  for (std::uint64_t index = 0; index < all.size(); ++index) {
    const Point point = all.at(index);
    if (point == own || point[3] != 0 || !admits(point)) continue;
    const std::int64_t threads = point[0] * point[1] * point[2];
    const bool needs_thread_x = own[0] == 1 && point[0] > 1;
    const bool grows = point[0] > own[0] || point[1] > own[1] || point[2] > own[2];
    const bool divides = std::max(threads, own_threads) % std::min(threads, own_threads) == 0;
    const std::tuple distance(needs_thread_x, grows, !divides, std::abs(threads - own_threads));
    if (!nearest || distance < least) std::tie(nearest, least) = std::pair(point, distance);
  }
  return nearest;
}

std::string Reshaping::explain(const Launch& winner) const {
  if (division_ == Division::by_block) return "the grid stays as it is";
  if (winner.config.waves == 0) return "the grid covers the same threads as before";
  return fmt::format("the kernel loops over its grid, which is {} wave{} on {} SMs", winner.config.waves,
                     winner.config.waves == 1 ? "" : "s", launch_.gpu.model.sm_count);
}

}  // namespace autotune
