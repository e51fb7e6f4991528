#include "analysis/block_ties.hpp"

#include <algorithm>
#include <set>

#include "core/block_freedom.hpp"

namespace autotune::analysis {
namespace {

/// The elements that a thread calls its own, in the order in which it touches them.
using Footprint = std::vector<std::pair<std::size_t, std::int64_t>>;

/// The first block often skips an edge, so ties are looked for from the second on.
constexpr Dims inner_block{1, 1, 1};

class TieFinder {
 public:
  TieFinder(const Tracer& tracer, const TracedLaunch& launch, int axis)
      : tracer_(tracer), launch_(launch), axis_(axis) {}

  [[nodiscard]] Footprint footprint(unsigned block, Dims thread, bool of_writes) const {
    Dims block_index = inner_block;
    for (int axis = 0; axis < 3; ++axis) {
      if (sides_of(launch_.grid).at(axis) == 1) block_index = with_side(block_index, axis, 0);
    }
    Footprint elements;
    for (const TracedAccess& access :
         tracer_.run(launch_, with_side(block_index, axis_, block), thread).accesses) {
      if (access.is_own_work() && access.offset && !access.follows_data && access.writes == of_writes)
        elements.emplace_back(access.target, *access.offset);
    }
    return elements;
  }

  /// The first thread of a block that touches the first element of the next block, or 0.
  [[nodiscard]] unsigned first_overlapping_thread(bool of_writes) const {
    const auto of_thread = [&](unsigned thread) {
      return footprint(1, with_side(origin, axis_, thread), of_writes);
    };
    const Footprint first = of_thread(0);
    const Footprint next_block = footprint(2, origin, of_writes);
    if (first.empty() || next_block.empty()) return 0;
    const auto distance_to = [&](const Footprint::value_type& element) {
      return element.first == first.front().first ? element.second - first.front().second : 0;
    };

    // Either each thread or each warp has elements of its own.
    for (const unsigned threads_per_element : {1, warp_size}) {
      const Footprint neighbour = of_thread(threads_per_element);
      const std::int64_t step = neighbour.empty() ? 0 : distance_to(neighbour.front());
      const std::int64_t tile = distance_to(next_block.front());
      if (step == 0) continue;
      if (tile % step != 0 || tile / step <= 0) return 0;
      // If a thread takes several elements of its block's tile, they usually lie one block's width apart.
      std::set<std::int64_t> spans{tile / step};
      for (const auto& element : first) {
        const std::int64_t distance = distance_to(element);
        if (distance / step > 0 && distance % step == 0 && tile % distance == 0)
          spans.insert(distance / step);
      }
      for (const std::int64_t span : {*spans.begin(), *spans.rbegin()}) {
        const auto side =
            static_cast<unsigned>(std::min<std::int64_t>(span * threads_per_element, INT32_MAX));
        if (side <= max_threads_per_block && std::ranges::count(of_thread(side), next_block.front()) > 0)
          return side;
      }
      return 0;
    }
    return 0;
  }

  /// Whether the threads at the edge of a block only fetch a halo, so that blocks overlap on purpose.
  [[nodiscard]] bool has_halo_threads() const {
    const auto writes = [&](unsigned at) {
      return !footprint(1, {at, launch_.block.y > 1 ? at : 0, 0}, true).empty();
    };
    return !writes(0) && (writes(4) || writes(warp_size));
  }

 private:
  const Tracer& tracer_;
  const TracedLaunch& launch_;
  int axis_;
};

/// How many of the shared bytes that the first block writes it never reads. It is -1 if the block reads a
/// byte that it has not written, and empty if the traces do not show where it writes.
std::optional<std::ptrdiff_t> unread_shared_bytes(const Tracer& tracer, const TracedLaunch& launch) {
  constexpr std::uint64_t most_steps = 1'000'000;
  std::set<std::pair<std::size_t, std::int64_t>> read;
  std::set<std::pair<std::size_t, std::int64_t>> written;
  std::uint64_t steps = 0;
  for (unsigned run = 0; run < 2 * launch.block.x; ++run) {
    const ThreadTrace trace = tracer.run(launch, origin, {run / 2, 0, 0}, {.guesses = run % 2});
    steps += trace.steps;
    if (!trace.is_complete || steps > most_steps) return std::nullopt;
    for (const TracedAccess& access : trace.accesses) {
      if (access.is_shared && access.writes && !access.offset) return std::nullopt;
      for (int byte = 0; access.is_shared && access.offset && byte < access.bytes; ++byte)
        (access.writes ? written : read).emplace(access.target, *access.offset + byte);
    }
  }
  return std::ranges::includes(written, read) ? std::ssize(written) - std::ssize(read) : -1;
}

}  // namespace

std::optional<unsigned> find_block_that_fills_shared(const Tracer& tracer, TracedLaunch launch) {
  if (std::ranges::count(tracer.code().variables, StateSpace::shared, &Variable::space) == 0)
    return std::nullopt;
  std::optional<unsigned> narrowest;
  std::ptrdiff_t least_unread = 0;
  for (const unsigned side : {16, 32, 64, 96, 128, 192, 256, 384, 512, 768, 1024}) {
    launch.block = {side};
    const std::optional<std::ptrdiff_t> unread = unread_shared_bytes(tracer, launch);
    if (!unread) return std::nullopt;
    if (*unread < 0) continue;
    // A kernel that takes half a warp, or that does as well with a wider block, is written for no single one.
    if (side < warp_size || (narrowest && *unread <= least_unread)) return std::nullopt;
    if (narrowest) continue;
    narrowest = side;
    least_unread = *unread;
  }
  return narrowest;
}

std::optional<IndexTie> find_index_tie(const Tracer& tracer, TracedLaunch launch, int axis) {
  const KernelCode& code = tracer.code();
  if (!code.reads(Special::thread_index, axis) || !code.reads(Special::block_index, axis))
    return std::nullopt;
  const TieFinder finder(tracer, launch, axis);
  const unsigned given_side = sides_of(launch.block).at(axis);
  const auto side_with = [&](unsigned block_side, bool of_writes) {
    launch.block = with_side(launch.block, axis, block_side);
    return finder.first_overlapping_thread(of_writes);
  };
  for (const bool of_writes : {true, false}) {
    const unsigned side = side_with(given_side, of_writes);
    if (side == 0) continue;
    // A kernel that follows blockDim overlaps at another thread when that changes.
    if (code.reads(Special::block_size, axis) && side_with(given_side + warp_size, of_writes) != side)
      return std::nullopt;
    if (of_writes) return IndexTie{side, true};
    if (side > 1 && !finder.has_halo_threads()) return IndexTie{side, false};
  }
  return std::nullopt;
}

std::optional<SharedOverrun> find_shared_overrun(const Tracer& tracer, const TracedLaunch& launch,
                                                 std::optional<std::int64_t> dynamic_bytes) {
  const std::vector<Variable>& variables = tracer.code().variables;
  if (std::ranges::count(variables, StateSpace::shared, &Variable::space) == 0) return std::nullopt;
  const Dims last{launch.block.x - 1, launch.block.y - 1, launch.block.z - 1};
  const Dims last_warps_first_lane = with_side(last, 0, last.x / warp_size * warp_size);
  for (const Dims thread : {last, last_warps_first_lane}) {
    for (const unsigned guesses : {0, 1}) {
      const ThreadTrace trace = tracer.run(launch, origin, thread, {.guesses = guesses});
      for (const TracedAccess& access : trace.accesses) {
        if (!access.is_shared || !access.writes || !access.offset || access.may_be_skipped ||
            access.follows_data)
          continue;
        const auto static_bytes = static_cast<std::int64_t>(variables[access.target].bytes);
        const std::int64_t room = static_bytes > 0 ? static_bytes : dynamic_bytes.value_or(INT64_MAX);
        if (*access.offset + access.bytes > room)
          return SharedOverrun{access.target, *access.offset + access.bytes};
      }
      if (!trace.has_guesses) break;
    }
  }
  return std::nullopt;
}

}  // namespace autotune::analysis
