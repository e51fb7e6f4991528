#include "analysis/shape_inference.hpp"

#include <algorithm>
#include <cstring>

#include "analysis/coverage.hpp"
#include "core/random_bits.hpp"

namespace autotune::analysis {
namespace {

constexpr std::size_t observations_per_fit = 6;

/// Made-up values are `unit` times a number from 4 to 19.
struct Scale {
  std::int64_t bound_unit;  // for an integer that bounds the threads
  std::int64_t other_unit;  // for any other; with 0, that is 1, 2 or 3
};

// Large sizes tell tiles and halos from the sizes themselves. Small ones keep products from overflowing, and
// loops short. The last three suit an integer that is above the sizes, like a pitch, or far below, like a
// radius.
constexpr std::array<Scale, 6> scales{{{4096, 4096}, {256, 256}, {8, 8}, {8, 64}, {256, 0}, {8, 0}}};

/// Which accesses show that a thread has work, from the surest criterion to the loosest.
constexpr std::array<IsWork, 3> work_criteria{
    [](const TracedAccess& access) { return access.is_own_work() && access.writes; },
    [](const TracedAccess& access) { return access.is_own_work(); },
    [](const TracedAccess& access) { return !access.is_shared && access.is_per_block; }};

std::int64_t blocks_for(std::int64_t threads, std::int64_t side) { return (threads + side - 1) / side; }

/// How far the traced threads reached.
struct Reach {
  std::vector<std::int64_t> bytes;  // by buffer; it is -1 where data decides an address
  std::vector<bool> is_per_thread;  // by buffer
  std::int64_t shared_bytes = 0;    // It is -1 if data decides an address there.
  std::uint64_t longest_trace = 0;
};

/// One attempt, at one scale.
class ShapeInference {
 public:
  ShapeInference(const KernelCode& code, const BlockAnalysis& blocks, const Signature& signature, Dims block,
                 Scale scale)
      : tracer_(code),
        blocks_(blocks),
        signature_(signature),
        block_(block),
        scale_(scale),
        sizes_(observations_per_fit),
        threads_(observations_per_fit, {block.x, block.y, block.z}) {
    for (const auto& [name, use] : signature.integers) add_variable(name, use.bytes < 4 ? 0 : unit_of(use));
  }

  InferredShape run() {
    for (int axis = 0; axis < blocks_.block_rank; ++axis) shape_.axes.push_back(infer_axis(axis));
    shape_.counts.resize(signature_.buffers.size());
    const auto is_found = [](const InferredShape::Axis& axis) { return axis.extent.has_value(); };
    if (std::ranges::all_of(shape_.axes, is_found)) infer_memory();
    return std::move(shape_);
  }

 private:
  [[nodiscard]] std::int64_t unit_of(const ArgumentUse& use) const {
    return use.is_bound ? scale_.bound_unit : scale_.other_unit;
  }

  void add_variable(std::string name, std::int64_t unit) {
    // Each variable goes through its values in an order of its own, so that no two can be mistaken for each
    // other.
    const std::uint64_t variable = shape_.variables.size();
    const std::uint64_t step = std::array{3U, 7U, 13U, 5U, 11U, 9U}.at(variable % 6);
    for (std::uint64_t i = 0; i < sizes_.size(); ++i) {
      const auto multiple = static_cast<std::int64_t>(4 + (5 * variable + variable / 6 + step * i) % 16);
      sizes_[i].push_back(unit > 0 ? unit * multiple
                                   : 1 + static_cast<std::int64_t>(random_bits(variable, i) % 3));
    }
    while (std::ranges::count(shape_.variables, name) > 0) name += '_';
    shape_.variables.push_back(std::move(name));
  }

  [[nodiscard]] TracedLaunch launch_at(std::size_t observation, Dims grid, Dims block) const {
    TracedLaunch launch{grid, block, std::vector<std::string>(tracer_.code().parameter_count)};
    const auto write = [&](const ArgumentUse& use, std::uint64_t value) {
      std::string& bytes = launch.arguments.at(use.parameter);
      bytes.resize(std::max<std::size_t>(bytes.size(), use.offset + use.bytes));
      std::memcpy(bytes.data() + use.offset, &value, std::min<std::size_t>(use.bytes, sizeof value));
    };
    for (std::size_t i = 0; i < signature_.integers.size(); ++i)
      write(signature_.integers[i].use, static_cast<std::uint64_t>(sizes_[observation][i]));
    for (const Signature::Buffer& buffer : signature_.buffers) {
      write(buffer.use, buffer_address(launch.contents.size()));
      std::optional<std::uint64_t>& largest = launch.contents.emplace_back();
      if (buffer.index_bytes >= 4 && !index_ends_.empty()) largest = index_ends_[observation] - 1;
      if (buffer.index_bytes == 1 || buffer.index_bytes == 2) largest = (1U << (8 * buffer.index_bytes)) - 1;
    }
    return launch;
  }

  /// The grid is so wide that a stride loop gives each thread one item.
  [[nodiscard]] std::optional<WorkExtent> extent_at(std::size_t observation, int axis, Dims block,
                                                    IsWork is_work) const {
    Dims grid;
    for (int used = 0; used < blocks_.block_rank; ++used)
      grid = with_side(grid, used, (1U << 26U) / sides_of(block).at(used));
    return find_work_extent(tracer_, launch_at(observation, grid, block), axis, is_work);
  }

  /// Whether a wider block along an axis takes over some of the next block's work.
  [[nodiscard]] bool counts_threads(int axis) const {
    if (blocks_.freedom == BlockFreedom::any) return true;
    if (axis >= blocks_.thread_rank || !tracer_.code().reads(Special::block_size, axis)) return false;
    const auto first_address = [&](Dims block) {
      const Tracer::Options options{.stop_at = work_criteria.back()};
      const Dims second_block{1, blocks_.block_rank > 1 ? 1U : 0U, blocks_.block_rank > 2 ? 1U : 0U};
      std::vector<std::int64_t> offsets;
      for (const TracedAccess& access :
           tracer_.run(launch_at(0, {4096, 4096, 4096}, block), second_block, origin, options).accesses) {
        if (options.stop_at(access)) offsets.push_back(access.offset.value_or(0));
      }
      return offsets;
    };
    return first_address(block_) != first_address(with_side(block_, axis, 2 * sides_of(block_).at(axis)));
  }

  InferredShape::Axis infer_axis(int axis) {
    InferredShape::Axis result{.counts_threads = counts_threads(axis)};
    const std::int64_t side = sides_of(block_).at(axis);
    bool is_unchecked = false;
    for (const IsWork is_work : work_criteria) {
      std::vector<Measurement> observations;
      for (std::size_t i = 0; i < sizes_.size() && observations.size() == i; ++i) {
        const std::optional<WorkExtent> extent = extent_at(i, axis, block_, is_work);
        is_unchecked = is_unchecked || (extent && !extent->threads);
        if (!extent || !extent->threads) continue;
        threads_[i].at(axis) = *extent->threads;
        observations.push_back(
            {sizes_[i], result.counts_threads ? *extent->threads : blocks_for(*extent->threads, side)});
      }
      if (observations.size() < sizes_.size()) continue;
      result.extent = fit_formula(shape_.variables, observations);
      is_checked_.at(axis) = true;
      // Small sizes may all fit in one block, which then looks like a constant.
      const bool is_constant = result.extent && result.extent->variables.empty();
      if (is_constant && scale_.bound_unit < scales.front().bound_unit) result.extent.reset();
      return result;
    }
    if (!is_unchecked) return result;

    add_variable(
        result.counts_threads ? signature_.thread_counts.at(axis) : std::string("blocks_") + axis_name(axis),
        scale_.bound_unit);
    for (std::size_t i = 0; i < sizes_.size(); ++i)
      threads_[i].at(axis) = sizes_[i].back() * (result.counts_threads ? 1 : side);
    result.is_checked = false;
    result.extent = {shape_.variables.back(), {shape_.variables.size() - 1}};
    return result;
  }

  /// The threads that are likely to reach furthest come first: the corners of the grid and of its last block.
  [[nodiscard]] std::vector<Coordinates> threads_to_trace(const Coordinates& working, Dims block) const {
    std::array<std::vector<std::int64_t>, 3> ends;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::int64_t side = sides_of(block).at(axis);
      const std::int64_t last = working.at(axis) - 1;
      // A thread past the last that writes may still load a halo.
      const std::int64_t last_launched = is_checked_.at(axis) ? (last / side + 1) * side - 1 : last;
      for (const std::int64_t end :
           {last, std::int64_t{0}, std::min(last, side - 1), last / side * side, last_launched}) {
        if (std::ranges::count(ends.at(axis), end) == 0) ends.at(axis).push_back(end);
      }
    }
    std::vector<Coordinates> threads;
    for (const std::int64_t z : ends[2]) {
      for (const std::int64_t y : ends[1]) {
        for (const std::int64_t x : ends[0]) threads.push_back({x, y, z});
      }
    }
    const Coordinates last = threads.front();
    for (std::int64_t x = last[0] / block.x * block.x; x < last[0]; ++x)
      threads.push_back({x, last[1], last[2]});
    for (std::int64_t y = last[1] / block.y * block.y; y < last[1]; ++y)
      threads.insert(threads.end(), {{0, y, last[2]}, {last[0], y, last[2]}});
    return threads;
  }

  [[nodiscard]] Dims grid_at(std::size_t observation, Dims block) const {
    Dims grid;
    for (int axis = 0; axis < blocks_.block_rank; ++axis) {
      const std::int64_t side = sides_of(shape_.axes[axis].counts_threads ? block : block_).at(axis);
      grid = with_side(grid, axis, static_cast<unsigned>(blocks_for(threads_[observation].at(axis), side)));
    }
    return grid;
  }

  void extend_reach(const TracedAccess& access, Reach& reach) const {
    const bool is_dynamic_shared = access.is_shared && tracer_.code().variables[access.target].bytes == 0;
    if (access.is_shared ? !is_dynamic_shared : access.target >= reach.bytes.size()) return;
    std::int64_t& bytes = access.is_shared ? reach.shared_bytes : reach.bytes[access.target];
    bytes = bytes < 0 || !access.offset ? -1 : std::max(bytes, *access.offset + access.bytes);
    if (!access.is_shared && (access.is_per_thread || !access.is_per_block))
      reach.is_per_thread[access.target] = true;
  }

  /// It is empty if a thread runs too long.
  [[nodiscard]] std::optional<Reach> reach_at(std::size_t observation, Dims block,
                                              const Coordinates& working) const {
    constexpr std::uint64_t most_steps_per_thread = 300'000;
    constexpr std::uint64_t most_steps = 1'500'000;
    const TracedLaunch launch = launch_at(observation, grid_at(observation, block), block);
    Reach reach{std::vector<std::int64_t>(signature_.buffers.size()),
                std::vector<bool>(signature_.buffers.size())};
    std::uint64_t steps = 0;
    for (const Coordinates& thread : threads_to_trace(working, block)) {
      for (unsigned guesses = 0; guesses < 6 && steps < most_steps; ++guesses) {
        const ThreadTrace trace = trace_at(tracer_, launch, thread, {most_steps_per_thread, guesses});
        if (!trace.is_complete) return std::nullopt;
        steps += trace.steps;
        reach.longest_trace = std::max(reach.longest_trace, trace.steps);
        for (const TracedAccess& access : trace.accesses) extend_reach(access, reach);
        if (!trace.has_guesses) break;
      }
    }
    return reach;
  }

  /// Indices are taken to range over the problem, which is the product of the sizes that set the grid.
  void choose_index_range() {
    index_ends_.assign(sizes_.size(), 1);
    for (const InferredShape::Axis& axis : shape_.axes) {
      for (const std::size_t variable : axis.extent->variables) {
        shape_.index_range += (shape_.index_range.empty() ? "" : " * ") + shape_.variables[variable];
        for (std::size_t i = 0; i < sizes_.size(); ++i)
          index_ends_[i] *= static_cast<std::uint64_t>(sizes_[i][variable]);
      }
    }
    if (shape_.index_range.empty()) index_ends_.clear();
  }

  void infer_memory() {
    choose_index_range();
    std::vector<Reach> reaches;
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      std::optional<Reach> reach = reach_at(i, block_, threads_[i]);
      if (!reach) return;
      reaches.push_back(std::move(*reach));
    }
    const auto [shortest, longest] = std::ranges::minmax_element(reaches, {}, &Reach::longest_trace);
    shape_.thread_work_grows = longest->longest_trace > 2 * shortest->longest_trace;

    for (std::size_t buffer = 0; buffer < signature_.buffers.size(); ++buffer) {
      // A buffer with one result for each block is sized by the grid, since their number changes with the
      // block.
      const bool follows_grid =
          !reaches.front().is_per_thread[buffer] && shape_.axes.size() == 1 && shape_.axes[0].counts_threads;
      std::vector<Measurement> observations;
      for (std::size_t i = 0; i < sizes_.size(); ++i) {
        const std::int64_t bytes = reaches[i].bytes[buffer];
        observations.push_back({follows_grid ? std::vector<std::int64_t>{grid_at(i, block_).x} : sizes_[i],
                                bytes < 0 ? 0 : blocks_for(bytes, signature_.buffers[buffer].element_bytes)});
      }
      std::optional<FittedFormula>& count = shape_.counts[buffer];
      count = fit_formula(follows_grid ? std::vector<std::string>{"grid_x"} : shape_.variables, observations);
      if (count && follows_grid) count->variables.clear();
    }
    if (reaches.front().shared_bytes > 0) infer_shared_bytes();
  }

  void infer_shared_bytes() {
    std::vector<std::string> names = shape_.variables;
    names.insert(names.end(), {"block_x", "block_y", "block_z"});
    names.resize(shape_.variables.size() + static_cast<std::size_t>(blocks_.thread_rank));
    std::vector<Measurement> observations;
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      Measurement& observation = observations.emplace_back(Measurement{sizes_[i]});
      Dims block = block_;
      for (int axis = 0; axis < blocks_.thread_rank; ++axis) {
        const unsigned side = sides_of(block_).at(axis);
        if (blocks_.tied_sides.at(axis) == 0)
          block = with_side(block, axis, side << (random_bits(axis, i) % 3) >> (side > 1 ? 1 : 0));
        observation.variables.push_back(sides_of(block).at(axis));
      }
      const std::optional<Reach> reach = reach_at(i, block, {block.x, block.y, block.z});
      observation.value = reach ? reach->shared_bytes : 0;
    }
    shape_.shared_bytes = fit_formula(names, observations);
  }

  Tracer tracer_;
  const BlockAnalysis& blocks_;
  const Signature& signature_;
  Dims block_;
  Scale scale_;
  InferredShape shape_;
  std::vector<std::vector<std::int64_t>> sizes_;  // by observation, and then by variable
  std::vector<Coordinates> threads_;              // by observation: the threads on each axis that have work
  std::array<bool, 3> is_checked_{};              // by axis: whether it has a bounds check
  std::vector<std::uint64_t> index_ends_;         // by observation
};

std::ptrdiff_t formulas_found(const InferredShape& shape) {
  return std::ranges::count_if(shape.axes, [](const auto& axis) { return axis.extent.has_value(); }) +
         std::ranges::count_if(shape.counts, [](const auto& count) { return count.has_value(); });
}

}  // namespace

InferredShape infer_shape(const KernelCode& code, const BlockAnalysis& blocks, const Signature& signature,
                          Dims block) {
  constexpr std::size_t most_integers = 12;  // With more, made-up values never fit together.
  InferredShape best{.axes = std::vector<InferredShape::Axis>(static_cast<std::size_t>(blocks.block_rank)),
                     .counts = std::vector<std::optional<FittedFormula>>(signature.buffers.size())};
  for (const Signature::Integer& integer : signature.integers) best.variables.push_back(integer.name);
  if (signature.integers.size() > most_integers) return best;

  for (const Scale& scale : scales) {
    InferredShape shape = ShapeInference(code, blocks, signature, block, scale).run();
    // A product of sizes that overflows or lies beyond the search looks like a missing bounds check.
    const auto completeness = [&](const InferredShape& other) {
      const bool has_made_up_sizes = other.variables.size() > signature.integers.size();
      return 2 * formulas_found(other) - (has_made_up_sizes ? 1 : 0);
    };
    if (completeness(shape) >= completeness(best) + (formulas_found(best) > 0 ? 1 : 0))
      best = std::move(shape);
    if (completeness(best) == 2 * std::ssize(best.axes) + 2 * std::ssize(best.counts)) break;
  }
  return best;
}

}  // namespace autotune::analysis
