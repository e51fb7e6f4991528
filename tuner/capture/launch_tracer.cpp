#include "capture/launch_tracer.hpp"

#include <algorithm>
#include <cstring>

#include "analysis/coverage.hpp"

namespace autotune {
namespace {

using analysis::origin;
using analysis::TracedAccess;

/// So many threads leave most of them with no work, and an index of four times that still fits an `int`.
constexpr unsigned very_many_threads = 1U << 28U;

/// The trace of one thread stops after this many instructions.
constexpr std::uint64_t most_steps = 200'000;

}  // namespace

LaunchTracer::LaunchTracer(const analysis::KernelCode& code, const CapturedLaunch& launch)
    : tracer_(code), launch_{launch.shape.grid, launch.shape.block, launch.arguments} {
  for (const ArgumentPointer& pointer : possible_pointers(launch.arguments)) {
    const std::optional<std::size_t> region = launch.region_at(pointer.address);
    if (!region) continue;
    room_.push_back(static_cast<std::int64_t>(launch.regions[*region].range.end() - pointer.address));
    const std::uint64_t address = analysis::buffer_address(pointers_.size());
    std::memcpy(&launch_.arguments[pointer.argument][pointer.offset], &address, sizeof address);
    pointers_.push_back(pointer);
  }
}

analysis::TracedLaunch LaunchTracer::with_blocks(unsigned blocks) const {
  analysis::TracedLaunch launch = launch_;
  launch.grid.x = blocks;
  return launch;
}

std::vector<TracedAccess> LaunchTracer::accesses(const analysis::TracedLaunch& launch, Dims block,
                                                 Dims thread) const {
  std::vector<TracedAccess> all = tracer_.run(launch, block, thread, {most_steps}).accesses;
  std::erase_if(all, [](const TracedAccess& access) { return access.is_shared; });
  return all;
}

bool LaunchTracer::has_work_beyond_grid(int axis) const {
  const unsigned blocks = sides_of(launch_.grid).at(axis);
  analysis::TracedLaunch larger = launch_;
  larger.grid = with_side(larger.grid, axis, blocks + 1);
  return std::ranges::any_of(accesses(larger, with_side(origin, axis, blocks), origin),
                             &TracedAccess::is_per_block);
}

bool LaunchTracer::loops_over_grid() const {
  const auto own_accesses = [&](unsigned blocks) {
    return std::ranges::count_if(accesses(with_blocks(blocks), origin, origin), &TracedAccess::is_per_block);
  };
  // A kernel with no loop may still have a second item, which its bounds check leaves out of the larger grid.
  return own_accesses(1) > 2 * own_accesses(very_many_threads / launch_.block.x) + 1;
}

std::vector<LaunchTracer::Reach> LaunchTracer::reaches() const {
  const auto is_work = [](const TracedAccess& access) { return access.is_own_work(); };
  analysis::Coordinates last = threads_of(launch_.grid, launch_.block);
  for (int axis = 0; axis < 3; ++axis) {
    const auto extent = analysis::find_work_extent(tracer_, launch_, axis, is_work);
    if (extent && extent->threads)
      last.at(axis) = std::clamp<std::int64_t>(*extent->threads, 1, last.at(axis));
    --last.at(axis);
  }
  std::vector<Reach> reaches;
  reaches.reserve(pointers_.size());
  for (const ArgumentPointer& pointer : pointers_) reaches.push_back({pointer});
  for (const analysis::Coordinates& thread : {analysis::Coordinates{}, last}) {
    for (const TracedAccess& access : analysis::trace_at(tracer_, launch_, thread, {most_steps}).accesses) {
      if (access.is_shared || access.may_be_skipped || access.target >= reaches.size()) continue;
      if (access.writes && !access.is_after_guess) reaches[access.target].is_surely_written = true;
      if (!access.offset) continue;
      // An access beyond the allocation lies on a path that the real launch did not take.
      if (const std::int64_t end = *access.offset + access.bytes; end <= room_[access.target])
        reaches[access.target].bytes = std::max(reaches[access.target].bytes, end);
    }
  }
  return reaches;
}

std::vector<LaunchTracer::BlockResult> LaunchTracer::block_results() const {
  const unsigned blocks = very_many_threads / launch_.block.x;
  const auto first_writes = [&](unsigned block) {
    std::vector<std::optional<std::int64_t>> offsets(pointers_.size());
    for (const TracedAccess& access : accesses(with_blocks(blocks), {block, 0, 0}, origin)) {
      if (!access.writes || !access.is_per_block || access.target >= offsets.size() || offsets[access.target])
        continue;
      // In a very large problem the block still has work of its own, which lies within the buffer.
      if (!access.is_per_thread || access.offset >= room_[access.target])
        offsets[access.target] = access.offset;
    }
    return offsets;
  };
  const auto last = first_writes(blocks - 1);
  const auto previous = first_writes(blocks - 2);
  std::vector<BlockResult> results;
  for (std::size_t i = 0; i < pointers_.size(); ++i) {
    if (const std::int64_t step = last[i].value_or(0) - previous[i].value_or(0);
        last[i] && previous[i] && step > 0)
      results.push_back({pointers_[i], step});
  }
  return results;
}

LaunchTracer::Excess LaunchTracer::excess(std::size_t argument, std::size_t offset, std::size_t bytes,
                                          int axis) const {
  const unsigned side = sides_of(launch_.block).at(axis);
  const auto with_value = [&](std::uint64_t value) {
    analysis::TracedLaunch launch = launch_;
    std::memcpy(&launch.arguments.at(argument).at(offset), &value, std::min(bytes, sizeof value));
    return launch;
  };
  // This is the first access of a thread that the block would need if it were one wider.
  const auto missing_access = [&](const analysis::TracedLaunch& launch) -> std::optional<TracedAccess> {
    for (const TracedAccess& access : accesses(launch, origin, with_side(origin, axis, side))) {
      if (access.is_per_thread && access.offset) return access;
    }
    return std::nullopt;
  };
  const analysis::TracedLaunch larger = with_value(4 * std::uint64_t{side});
  const std::optional<TracedAccess> missing = missing_access(larger);
  if (!missing) return Excess::is_done;
  for (const Dims& block : {origin, with_side(origin, axis, 1)}) {
    for (const TracedAccess& access : accesses(larger, block, origin)) {
      if (access.target == missing->target && access.offset == missing->offset) return Excess::is_done;
    }
  }
  return missing_access(with_value(side)) ? Excess::is_not_checked : Excess::is_left_out;
}

}  // namespace autotune
