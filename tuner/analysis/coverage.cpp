#include "analysis/coverage.hpp"

#include <algorithm>

#include "core/block_freedom.hpp"
#include "core/random_bits.hpp"

namespace autotune::analysis {
namespace {

/// A thread that still has work this far along an axis is taken to have no bounds check.
constexpr std::int64_t farthest_coordinate = std::int64_t{1} << 28U;

Coordinates launched_threads(const TracedLaunch& launch) { return threads_of(launch.grid, launch.block); }

Coordinates moved(Coordinates coordinates, int axis, std::int64_t value) {
  coordinates.at(axis) = value;
  return coordinates;
}

bool is_own_work(const TracedAccess& access) { return access.is_own_work(); }

bool is_outside(const TracedAccess& access, const std::vector<std::int64_t>& buffer_bytes) {
  return !access.is_shared && access.offset && access.target < buffer_bytes.size() &&
         (*access.offset < 0 || *access.offset + access.bytes > buffer_bytes[access.target]);
}

/// Asks single threads whether they have work, and remembers if one could not tell.
class WorkFinder {
 public:
  WorkFinder(const Tracer& tracer, const TracedLaunch& launch, IsWork is_work)
      : tracer_(tracer), launch_(launch), is_work_(is_work) {}

  bool has_work(const Coordinates& thread) {
    for (unsigned guesses = 0; guesses < 4 && is_conclusive; ++guesses) {
      const ThreadTrace trace = trace_at(tracer_, launch_, thread, {.guesses = guesses, .stop_at = is_work_});
      if (!trace.accesses.empty() && is_work_(trace.accesses.back())) return true;
      is_conclusive = trace.is_complete;
      if (!trace.has_guesses) break;
    }
    return false;
  }

  bool is_conclusive = true;

 private:
  const Tracer& tracer_;
  const TracedLaunch& launch_;
  IsWork is_work_;
};

}  // namespace

ThreadTrace trace_at(const Tracer& tracer, const TracedLaunch& launch, const Coordinates& coordinates,
                     const Tracer::Options& options) {
  const auto [x, y, z] = coordinates;
  const Dims& block = launch.block;
  const auto dims = [](std::int64_t a, std::int64_t b, std::int64_t c) {
    return Dims{static_cast<unsigned>(a), static_cast<unsigned>(b), static_cast<unsigned>(c)};
  };
  return tracer.run(launch, dims(x / block.x, y / block.y, z / block.z),
                    dims(x % block.x, y % block.y, z % block.z), options);
}

std::optional<WorkExtent> find_work_extent(const Tracer& tracer, const TracedLaunch& launch, int axis,
                                           IsWork is_work) {
  WorkFinder finder(tracer, launch, is_work);
  // A stencil leaves its edges alone, so the search starts from the first thread on the diagonal that works.
  std::optional<Coordinates> start;
  for (const std::int64_t distance : {0, 1, 2, 4, 8, 16}) {
    Coordinates thread = launched_threads(launch);
    for (std::int64_t& coordinate : thread) coordinate = std::min(distance, coordinate - 1);
    if (!start && finder.has_work(thread)) start = thread;
  }
  if (!start) return std::nullopt;

  const std::int64_t side = sides_of(launch.block).at(axis);
  const auto block_has_work = [&](std::int64_t block) {
    return finder.has_work(moved(*start, axis, block * side + start->at(axis) % side));
  };
  std::int64_t last_busy = start->at(axis) / side;
  std::int64_t idle = last_busy + 1;
  for (; block_has_work(idle); idle *= 2) {
    if (idle * side >= farthest_coordinate) return WorkExtent{std::nullopt, *start};
    last_busy = idle;
  }
  while (idle - last_busy > 1) {
    const std::int64_t middle = (last_busy + idle) / 2;
    (block_has_work(middle) ? last_busy : idle) = middle;
  }
  std::int64_t threads = idle * side + start->at(axis) % side;
  while (threads > start->at(axis) + 1 && !finder.has_work(moved(*start, axis, threads - 1))) --threads;
  // The search assumed a box. Work that skips threads, or that fills a triangle, goes on beyond this end.
  const Coordinates launched = launched_threads(launch);
  for (std::int64_t beyond = threads; beyond < threads + 2 * warp_size; ++beyond) {
    const Coordinates diagonal{std::min(beyond, launched[0] - 1), std::min(beyond, launched[1] - 1),
                               std::min(beyond, launched[2] - 1)};
    if (finder.has_work(moved(*start, axis, beyond)) || finder.has_work(moved(diagonal, axis, beyond)))
      return std::nullopt;
  }
  return finder.is_conclusive ? std::optional(WorkExtent{threads, *start}) : std::nullopt;
}

std::optional<std::int64_t> find_surplus(const Tracer& tracer, const TracedLaunch& launch, int axis) {
  constexpr std::int64_t fewest_blocks = 8;  // A smaller grid may be surplus only because it was rounded up.
  const Coordinates launched = launched_threads(launch);
  const std::int64_t blocks = sides_of(launch.grid).at(axis);
  const std::int64_t side = sides_of(launch.block).at(axis);
  if (blocks < fewest_blocks) return std::nullopt;
  WorkFinder finder(tracer, launch, is_own_work);
  const std::int64_t cutoff = blocks * 2 / 5 * side;
  for (std::uint64_t sample = 0; sample < 64; ++sample) {
    Coordinates thread{};
    for (std::size_t other = 0; other < 3; ++other)
      thread.at(other) = static_cast<std::int64_t>(random_bits(other, sample) %
                                                   static_cast<std::uint64_t>(launched.at(other)));
    thread.at(axis) = cutoff + thread.at(axis) % (launched.at(axis) - cutoff);
    if (finder.has_work(thread)) return std::nullopt;
  }

  const std::optional<WorkExtent> extent = find_work_extent(tracer, launch, axis, is_own_work);
  if (!extent || extent->threads.value_or(INT64_MAX) > cutoff) return std::nullopt;
  // The work must end at one coordinate in the next row too, which that of a triangle or a diagonal does not.
  Coordinates next_row = extent->working_thread;
  for (std::size_t other = 0; other < 3; ++other)
    next_row.at(other) = std::min(next_row.at(other) + 1, launched.at(other) - 1);
  const bool is_rectangle = finder.has_work(moved(next_row, axis, *extent->threads - 1)) &&
                            !finder.has_work(moved(next_row, axis, *extent->threads));
  return is_rectangle && finder.is_conclusive ? extent->threads : std::nullopt;
}

std::optional<std::size_t> find_unwritten_buffer(const Tracer& tracer, const TracedLaunch& launch, int axis,
                                                 const std::vector<std::int64_t>& buffer_bytes) {
  const KernelCode& code = tracer.code();
  if (!code.reads(Special::block_index, axis)) return std::nullopt;
  // With no bounds check, a thread past the end of a row lands in the next row. Only in the last row does it
  // leave the buffer, so the other axes are taken at their ends.
  Coordinates last_row = launched_threads(launch);
  for (int other = 0; other < 3; ++other) {
    const auto extent = other != axis && last_row.at(other) > 1
                            ? find_work_extent(tracer, launch, other, is_own_work)
                            : std::nullopt;
    last_row.at(other) =
        std::min(last_row.at(other), extent ? extent->threads.value_or(INT64_MAX) : INT64_MAX) - 1;
  }
  const ThreadTrace beyond = trace_at(tracer, launch, moved(last_row, axis, last_row.at(axis) + 1), {});
  const auto is_stray = [&](const TracedAccess& access) { return is_outside(access, buffer_bytes); };
  const auto write = std::ranges::find_if(beyond.accesses, [](const TracedAccess& access) {
    return !access.is_shared && access.is_per_block && access.writes && access.offset;
  });
  if (write == beyond.accesses.end() || write->is_after_guess ||
      std::ranges::any_of(beyond.accesses, is_stray))
    return std::nullopt;

  // A stride loop brings the first thread there, and many threads may share one element.
  for (const std::int64_t coordinate :
       {std::int64_t{0}, last_row.at(axis), last_row.at(axis) + 1 - sides_of(launch.block).at(axis)}) {
    const ThreadTrace within = trace_at(tracer, launch, moved(last_row, axis, coordinate), {});
    const auto is_same_write = [&](const TracedAccess& access) {
      return !access.is_shared && access.writes && access.target == write->target &&
             access.offset == write->offset;
    };
    const bool may_loop = code.reads(Special::grid_size, axis) || !within.is_complete;
    if ((may_loop && (within.has_guesses || !within.is_complete)) ||
        std::ranges::any_of(within.accesses, is_same_write))
      return std::nullopt;
  }
  return write->target;
}

std::optional<TracedAccess> find_stray_access(const Tracer& tracer, const TracedLaunch& launch,
                                              const std::vector<std::int64_t>& buffer_bytes) {
  const auto [x, y, z] = launched_threads(launch);
  for (const TracedAccess& access : trace_at(tracer, launch, {x - 1, y - 1, z - 1}, {}).accesses) {
    if (!access.is_after_guess && is_outside(access, buffer_bytes)) return access;
  }
  return std::nullopt;
}

}  // namespace autotune::analysis
