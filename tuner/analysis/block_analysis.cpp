#include "analysis/block_analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "analysis/argument_uses.hpp"
#include "analysis/block_proof.hpp"
#include "analysis/block_ties.hpp"
#include "analysis/symbol_names.hpp"

namespace autotune::analysis {
namespace {

/// A launch with made-up arguments: a buffer for each pointer, `size` for each integer that bounds the
/// threads, and a small number for any other.
TracedLaunch sample_launch(const KernelCode& code, const std::vector<ArgumentUse>& uses, std::uint64_t size) {
  constexpr std::uint64_t most_parameter_bytes = 32 << 10;
  TracedLaunch launch{{4096, 64, 64}, {32, 8, 2}, std::vector<std::string>(code.parameter_count)};
  std::size_t buffers = 0;
  for (const ArgumentUse& use : uses) {
    if (use.offset > most_parameter_bytes || use.bytes > sizeof size) continue;
    std::uint64_t value = use.is_bound && use.bytes >= 4 ? size : 4;
    if ((use.is_address && !use.is_bound) || use.texture_access != nullptr) value = buffer_address(buffers++);
    std::string& bytes = launch.arguments[use.parameter];
    bytes.resize(std::max<std::size_t>(bytes.size(), use.offset + use.bytes));
    std::memcpy(bytes.data() + use.offset, &value, use.bytes);
  }
  return launch;
}

/// Whether the kernel treats an axis as a continuation of x, as cooperative groups' thread_rank() does.
bool is_folded_into_x(const Tracer& tracer, TracedLaunch launch, int axis, bool of_threads) {
  const auto addresses = [&](Dims sides, Dims index) {
    launch.block = of_threads ? sides : Dims{warp_size};
    launch.grid = of_threads ? Dims{4} : sides;
    std::vector<std::optional<std::int64_t>> offsets;
    for (const TracedAccess& access :
         tracer.run(launch, of_threads ? origin : index, of_threads ? index : origin).accesses)
      offsets.push_back(access.offset);
    return offsets;
  };
  const auto along_x = addresses({2 * warp_size}, {warp_size, 0, 0});
  return along_x != addresses({2 * warp_size}, origin) &&
         along_x == addresses(with_side({warp_size}, axis, 2), with_side(origin, axis, 1));
}

void find_axes(const Tracer& tracer, const TracedLaunch& launch, BlockAnalysis& analysis) {
  const KernelCode& code = tracer.code();
  for (int axis = 0; axis < 3; ++axis) {
    const auto is_used = [&](Special special) {
      return code.reads(special, axis) &&
             (axis == 0 || !is_folded_into_x(tracer, launch, axis, special == Special::thread_index));
    };
    if (is_used(Special::thread_index)) analysis.thread_rank = axis + 1;
    if (is_used(Special::block_index)) analysis.block_rank = axis + 1;
    analysis.reads_grid_size = analysis.reads_grid_size || code.reads(Special::grid_size, axis);
  }
  for (const std::string_view name : code.other_specials) {
    const int rank = name.ends_with(".y") || name.ends_with(".z") ? name.back() - 'x' + 1 : 1;
    if (name.starts_with("%clusterid")) analysis.block_rank = std::max(analysis.block_rank, rank);
    if (name.starts_with("%nclusterid")) analysis.reads_grid_size = true;
  }
}

void note_tie(BlockAnalysis& analysis, std::string reason) {
  if (std::exchange(analysis.freedom, BlockFreedom::fixed) != BlockFreedom::fixed)
    analysis.reason = std::move(reason);
}

void find_shared_limits(const Tracer& tracer, BlockAnalysis& analysis) {
  for (int axis = 0; axis < analysis.thread_rank; ++axis) {
    // The arguments are left unknown, so only an overrun that holds for all of them counts.
    const auto overrun_with = [&](unsigned side) {
      return find_shared_overrun(tracer, {{4096, 64, 64}, with_side({}, axis, side)}, std::nullopt);
    };
    unsigned too_long = axis == 2 ? max_block_z : max_threads_per_block;
    const std::optional<SharedOverrun> overrun = overrun_with(too_long);
    if (!overrun || overrun_with(1)) continue;
    unsigned& longest = analysis.longest_sides.at(axis) = 1;
    while (too_long - longest > 1) {
      const unsigned middle = (longest + too_long) / 2;
      (overrun_with(middle) ? too_long : longest) = middle;
    }
    note_tie(analysis,
             fmt::format("the shared array '{}' has room for {} threads along {}",
                         array_name(tracer.code().variables[overrun->variable]), longest, axis_name(axis)));
  }
}

}  // namespace

std::string array_name(const Variable& variable) {
  const std::string name = demangle(std::string(variable.name));
  return name.substr(name.rfind(':') + 1);
}

std::optional<Dims> block_from_shared_use(const KernelCode& code, const BlockAnalysis& blocks) {
  if (blocks.thread_rank > 1) return std::nullopt;
  const auto side =
      find_block_that_fills_shared(Tracer(code), sample_launch(code, find_argument_uses(code), 2048));
  return side ? std::optional(Dims{*side}) : std::nullopt;
}

BlockAnalysis analyze_blocks(const KernelCode& code) {
  BlockAnalysis analysis{.reason = obstacle_to_proof(code, ProvedBlocks::all)};
  const Tracer tracer(code);
  const std::vector<ArgumentUse> uses = find_argument_uses(code);
  // The first size lets any tile fit several times. With the second, a product of three sizes does not
  // overflow.
  const std::array samples{sample_launch(code, uses, 1 << 14), sample_launch(code, uses, 1200)};
  find_axes(tracer, samples.back(), analysis);

  if (const auto& block = code.required_block) {
    analysis.tied_sides = sides_of(*block);
    note_tie(analysis, fmt::format("it requires a block of {}x{}x{}", block->x, block->y, block->z));
    return analysis;
  }
  if (analysis.reason.empty()) {
    analysis.freedom = BlockFreedom::any;
    analysis.reason = "it sees its launch only through its global index";
    return analysis;
  }
  if (analysis.thread_rank == 1 && obstacle_to_proof(code, ProvedBlocks::whole_warps).empty()) {
    analysis.is_free_of_whole_warps = true;
    analysis.reason += ", but every one-dimensional block of whole warps is proved to do the same";
    return analysis;
  }

  for (int axis = 0; axis < 3; ++axis) {
    std::optional<IndexTie> tie = find_index_tie(tracer, samples.front(), axis);
    if (!tie) tie = find_index_tie(tracer, samples.back(), axis);
    if (!tie) continue;
    analysis.tied_sides.at(axis) = tie->side;
    note_tie(analysis, fmt::format("its indices assume {} threads along {}", tie->side, axis_name(axis)));
  }
  find_shared_limits(tracer, analysis);
  return analysis;
}

}  // namespace autotune::analysis
