#include "engine/probes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "core/verdict.hpp"
#include "engine/allowed_size.hpp"
#include "engine/hidden_conditions.hpp"
#include "engine/launch_proofs.hpp"
#include "engine/overflow.hpp"
#include "engine/spare_buffers.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr std::int64_t largest_probe = std::int64_t{1} << 40U;

/// Returns the least value in [1, largest_probe] for which the monotonic `holds` is true, or 0.
template <class Predicate>
std::int64_t least_where(Predicate holds) {
  std::int64_t high = 1;
  while (high <= largest_probe && !holds(high)) high *= 2;
  if (high > largest_probe) return 0;
  for (std::int64_t low = high / 2; high - low > 1;) {
    const std::int64_t middle = low + (high - low) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

/// The spec's grid at any size, whatever its conditions say.
class Grids {
 public:
  explicit Grids(const LaunchPlanner& planner)
      : spec_(unconditional(planner.spec)), spec_formulas_(spec_, planner.gpu.model.sm_count) {}

  [[nodiscard]] Dims at(const KernelConfig& config, Values size, std::size_t axis, std::int64_t value) const {
    size[axis].value = value;
    return spec_formulas_.place(config, size, 0).launch.grid;
  }

  [[nodiscard]] PlannedLaunch place(const KernelConfig& config, const Values& size) const {
    return spec_formulas_.place(config, size, 0);
  }

  /// How much of an axis one block covers. A kernel that loops over an axis by itself steps by its block.
  [[nodiscard]] std::int64_t tile(const KernelConfig& config, const Values& size, std::size_t axis) const {
    const Dims first = at(config, size, axis, 1);
    const std::int64_t next =
        least_where([&](std::int64_t value) { return at(config, size, axis, value) != first; });
    return next > 1 ? next - 1 : config.block.x;
  }

 private:
  static Spec unconditional(Spec spec) {
    spec.where.clear();
    spec.rule.max_grid = 0;
    return spec;
  }

  Spec spec_;
  SpecFormulas spec_formulas_;
};

class ProbePlanner {
 public:
  ProbePlanner(LaunchPlanner& planner, const Trial& trial, const Values& tuned_size, double baseline_us,
               std::uint64_t free_bytes)
      : planner_(planner),
        config_(trial.launch.config),
        tuned_(tuned_size),
        axes_(planner.spec.rule.axes.size()),
        grids_(planner) {
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      own_tile_.push_back(grids_.tile(config_, tuned_, axis));
      baseline_tile_.push_back(grids_.tile(planner.spec.baseline, tuned_, axis));
      (grid_follows(planner, planner.spec.baseline, tuned_, axis) ? grid_axes_ : loop_axes_).push_back(axis);
    }
    // A block that divides the baseline's adds no thread, so the proof covers all data.
    const Dims& usual = planner.spec.baseline.block;
    const Dims& block = config_.block;
    is_proved_ = is_proved_block_change(planner, config_) && config_.waves == 0 &&
                 planner.spec.baseline.waves == 0 && planner.spec.rule.counts_threads &&
                 planner.spec.rule.max_grid == 0 && usual.x % block.x == 0 && usual.y % block.y == 0 &&
                 usual.z % block.z == 0;
    needs_other_inputs_ =
        !is_proved_block_change(planner, config_) || config_.waves > 0 || planner.spec.rule.max_grid > 0;

    constexpr std::uint64_t ample_bytes = std::uint64_t{8} << 30U;
    // The work may grow with the square of a size.
    most_growth_ = std::max(std::sqrt(longest_probe_us / std::max(baseline_us, 1.0)), least_growth);
    most_bytes_ = std::min(free_bytes, std::max(ample_bytes, memory_at(tuned_).value_or(0) / 2 * 3));
  }

  std::vector<Probe> plan() {
    add_small_sizes();
    add_large_sizes();
    if (may_overflow_at_larger_size(planner_, config_, tuned_)) add_largest_size();
    if (config_.waves > 0) probes_.insert({.size = tuned_, .doubles_grid = true});
    if (!is_proved_) {
      using enum TestData::Kind;
      add(tuned_, {zero_start, zeros, counting, wide, negative, spike, infinities, nans});
      add_spikes_across_a_block();
    }
    if (needs_other_inputs_) {
      add_other_scalars();
      add_other_paths();
      add_busy_blocks();
      for (const InputChange& change : unordered_output_changes(planner_, config_))
        probes_.insert({.size = tuned_, .change = change});
    }
    std::erase_if(probes_, [&](const Probe& probe) { return probe == Probe{tuned_}; });
    return {probes_.begin(), probes_.end()};
  }

 private:
  static constexpr double least_growth = 1.125;

  /// Builds a size and rounds it up to one that "where" allows. If there is none, it returns the size
  /// unrounded, so that the report can say which condition rules it out.
  template <class ValueAt>
  [[nodiscard]] Values size_with(ValueAt value_at) const {
    Values size = tuned_;
    for (std::size_t axis = 0; axis < axes_; ++axis)
      size[axis].value = std::max<std::int64_t>(value_at(axis), 1);
    return round_up_to_allowed(size, tuned_, axes_,
                               [&](const Values& other) {
                                 return meets_conditions(planner_, config_, other) &&
                                        meets_conditions(planner_, planner_.spec.baseline, other);
                               })
        .value_or(size);
  }

  /// Returns the device memory that a size needs, or nothing if the baseline cannot be launched there.
  [[nodiscard]] std::optional<std::uint64_t> memory_at(const Values& size) const try {
    const PlannedLaunch planned = planner_.spec_formulas.place(planner_.spec.baseline, size, 1);
    return planned.failure.empty() ? std::optional(memory_needed(planner_.spec_formulas.workload(planned, 0)))
                                   : std::nullopt;
  } catch (const BadInput&) {
    return std::nullopt;
  }

  /// Adds a probe with the usual data and, unless the config is proved safe, one for each kind that differs.
  void add(const Values& size, std::initializer_list<TestData::Kind> kinds = {}, double spike_at = 1) {
    probes_.insert({size, {}});
    for (const TestData::Kind kind : kinds) {
      const auto is_varied = [&](const Buffer& buffer) { return varies(buffer, kind); };
      if (!is_proved_ && std::ranges::any_of(planner_.spec.buffers, is_varied))
        probes_.insert({size, {kind, spike_at}});
    }
  }

  void add_small_sizes() {
    using enum TestData::Kind;
    constexpr std::array<std::array<std::int64_t, detail::max_axes>, detail::max_axes> primes{
        {{100003}, {521, 263}, {131, 67, 37}, {37, 19, 11, 7}}};
    add(size_with([](std::size_t) { return 1; }));
    add(size_with([](std::size_t axis) { return axis % 2 == 0 ? 33 : 2; }), {negative});
    add(size_with([&](std::size_t axis) { return 2 * own_tile_[axis] - 1; }), {spike});
    add(size_with([&](std::size_t axis) { return 2 * own_tile_[axis] + 1; }), {spike});
    add(size_with([&](std::size_t axis) { return primes.at(axes_ - 1).at(axis); }),
        {zero_start, counting, wide, negative, nans});
    // A kernel with no bounds check passes only where its block divides the size, and so does its baseline.
    add(size_with([&](std::size_t axis) { return baseline_tile_[axis]; }), {wide});
    add(size_with([&](std::size_t axis) { return 7 * baseline_tile_[axis]; }), {wide, negative});
  }

  /// Grows the `grown` axes by `factor` in all, or by as much of it as fits. `base` gives the other axes.
  [[nodiscard]] std::optional<Values> grown_size(const std::vector<std::size_t>& grown, double factor,
                                                 const Values& base) const {
    for (int halvings = 0; halvings < 32; ++halvings) {
      const double growth = std::max(std::ldexp(factor, -halvings), least_growth);
      const double each = std::pow(growth, 1.0 / static_cast<double>(grown.size()));
      Values size = size_with([&](std::size_t axis) {
        if (std::ranges::count(grown, axis) == 0) return base[axis].value;
        const double value =
            std::min(static_cast<double>(tuned_[axis].value) * each, static_cast<double>(largest_probe));
        return (static_cast<std::int64_t>(value) / baseline_tile_[axis] + 1) * baseline_tile_[axis];
      });
      if (memory_at(size).value_or(UINT64_MAX) <= most_bytes_) return size;
      if (growth == least_growth) break;
    }
    return std::nullopt;
  }

  void add_grown(const std::vector<std::size_t>& grown, double factor, const Values& base) {
    using enum TestData::Kind;
    const std::optional<Values> size = grown_size(grown, factor, base);
    if (!size) return;
    add(*size, {zeros, counting, wide, spike});
    if (!needs_other_inputs_) return;
    for (const InputChange& change : data_changes(planner_, config_))
      probes_.insert({*size, {uniform}, change});
  }

  /// A winner also serves larger sizes, where counters overflow and a capped grid loops more often.
  void add_large_sizes() {
    if (!grid_axes_.empty()) {
      // The size is the same for every config, and large enough for several waves of any of them.
      const double resident_threads =
          static_cast<double>(planner_.gpu.model.sm_count) * planner_.gpu.max_threads_per_sm;
      const Launch usual = grids_.place(planner_.spec.baseline, tuned_).launch;
      const double waves = static_cast<double>(usual.grid.volume()) *
                           static_cast<double>(usual.config.block.volume()) / resident_threads;
      add_grown(grid_axes_, std::min(std::max(4.0, 3 / waves), most_growth_), tuned_);
    }
    Values small_grid = tuned_;
    for (const std::size_t axis : grid_axes_)
      small_grid[axis].value = std::min(tuned_[axis].value, 3 * baseline_tile_[axis]);
    if (!loop_axes_.empty()) add_grown(loop_axes_, std::min(16.0, most_growth_), small_grid);
  }

  /// Code that may overflow serves no size beyond one that it has passed, so this grows all axes at once. It
  /// stops short of where any 32-bit index would fail. A macro serves every size, so it must pass.
  void add_largest_size() {
    std::vector<std::size_t> all_axes = grid_axes_;
    all_axes.insert(all_axes.end(), loop_axes_.begin(), loop_axes_.end());
    for (const double factor : {64.0, 16.0, 4.0}) {
      const std::optional<Values> size = grown_size(all_axes, std::min(factor, most_growth_), tuned_);
      if (!size) return;
      const KernelCall call =
          planner_.spec_formulas.call(planner_.spec_formulas.place(planner_.spec.baseline, *size, 1));
      if (!beyond_32_bits(planner_.spec.buffers, call).empty()) continue;
      const bool only_limits_size = !differs_only_in_macros(planner_.spec, config_);
      const auto add_with = [&](TestData::Kind kind, const InputChange& change) {
        probes_.insert(
            {.size = *size, .data = {kind}, .change = change, .only_limits_size = only_limits_size});
      };
      add_with(TestData::Kind::usual, {});
      add_with(TestData::Kind::zeros, {});
      for (const InputChange& change : data_changes(planner_, config_))
        add_with(TestData::Kind::uniform, change);
      return;
    }
  }

  /// A maximum reveals a dropped warp only if the largest value lies there, so each warp of a block gets it
  /// once.
  void add_spikes_across_a_block() {
    const Values size = size_with([&](std::size_t axis) { return own_tile_[axis]; });
    const bool threads_cooperate =
        !planner_.kernel().blocks.proves(config_.block, planner_.spec.baseline.block) ||
        !planner_.provider.function(config_).kernel.blocks.proves(config_.block,
                                                                  planner_.spec.baseline.block);
    const auto warps =
        static_cast<int>(threads_cooperate ? (config_.block.volume() + warp_size - 1) / warp_size : 1);
    for (int warp = 0; warp <= warps; ++warp)
      add(size, {TestData::Kind::spike}, static_cast<double>(warp) / warps);
  }

  /// A radius or a count of channels may fit the baseline's block and not this one. So each small size and
  /// each scalar is raised in turn, on a problem that needs several blocks of both the baseline and the
  /// config.
  void add_other_scalars() {
    const Values base = size_with([&](std::size_t axis) {
      const std::int64_t tiles = std::max<std::int64_t>(7, 3 * own_tile_[axis] / baseline_tile_[axis] + 1);
      return std::min(tuned_[axis].value, tiles * baseline_tile_[axis]);
    });
    for (std::size_t variable = 0; variable < tuned_.size(); ++variable) {
      const std::int64_t own = std::min(tuned_[variable].value, largest_probe);
      std::vector<std::int64_t> values = block_sized_values_above(own);
      // A size that is no axis is no part of the lookup, so the program may have any value of it.
      if (variable >= axes_)
        values.insert(values.end(), {std::max<std::int64_t>(own / 2, 1), own + 1, 2 * own});
      for (const std::int64_t value : values) {
        Values size = base;
        size[variable].value = value;
        Probe probe{size};
        if (value > own) probe.series = tuned_[variable].name;
        probes_.insert(std::move(probe));
      }
    }
    for (const Values& size : sizes_beyond_conditions(planner_, config_, base)) probes_.insert({size});
    for (const InputChange& change : scalar_changes(planner_, config_))
      probes_.insert({.size = base, .change = change, .series = change.name});
  }

  /// A flag or an optional pointer may lead to code that the timed launch never ran. That code must meet the
  /// config's whole grid, with any cap.
  void add_other_paths() {
    std::vector<InputChange> changes = flag_changes(planner_, config_, tuned_);
    for (const InputChange& change : changes) probes_.insert({.size = tuned_, .change = change});
    if (!has_pointer_without_own_buffer(planner_)) return;
    changes.emplace_back();
    const bool reads_null_pointer = !null_inputs(planner_).empty();
    for (const InputChange& change : changes) {
      probes_.insert({.size = tuned_, .change = change, .buffers = Probe::Buffers::for_pointers});
      if (reads_null_pointer)
        probes_.insert({.size = tuned_, .change = change, .buffers = Probe::Buffers::zeros_for_pointers});
    }
  }

  /// Where the program gives the grid, no size ties the work to it. The spec's own work may be so little that
  /// it hides a block that covers less than the baseline's. So two blocks get more than they can cover.
  void add_busy_blocks() {
    const LaunchRule& rule = planner_.spec.rule;
    if (!rule.is_given_by_program(0) && !rule.is_given_by_program(1) && !rule.is_given_by_program(2)) return;
    const Values base = size_with([&](std::size_t axis) { return 2 * baseline_tile_[axis]; });
    // A wider block covers more, and would differ wherever the baseline falls short. So it is tried only if
    // the spec's own work leaves its threads idle.
    const bool is_wider = config_.params == planner_.spec.baseline.params &&
                          std::ranges::equal(sides_of(config_.block), sides_of(planner_.spec.baseline.block),
                                             std::greater_equal{});
    const std::int64_t raised_below =
        is_wider ? 2 * static_cast<std::int64_t>(config_.block.volume()) : long_row;
    for (const InputChange& change : bound_changes(planner_, config_, tuned_, raised_below))
      probes_.insert({.size = base, .change = change, .buffers = Probe::Buffers::for_long_rows});
  }

  LaunchPlanner& planner_;
  const KernelConfig& config_;
  const Values& tuned_;
  std::size_t axes_;
  Grids grids_;
  std::vector<std::int64_t> own_tile_;       // by axis: how much of it a block covers
  std::vector<std::int64_t> baseline_tile_;  // the same for the baseline
  std::vector<std::size_t> grid_axes_;
  std::vector<std::size_t> loop_axes_;  // The threads loop over these.
  bool is_proved_ = false;
  bool needs_other_inputs_ = false;  // The proof does not cover what each thread does.
  double most_growth_ = 1;
  std::uint64_t most_bytes_ = 0;
  std::set<Probe> probes_;
};

std::vector<Probe> probes_of_capture(LaunchPlanner& planner, const Trial& trial, const Values& size) {
  using enum TestData::Kind;
  if (runs_same_threads(planner, trial.launch, size)) return {};
  std::vector<Probe> probes;
  for (const TestData::Kind kind : {zero_start, zeros, counting, wide, negative, spike, infinities, nans}) {
    if (std::ranges::any_of(planner.spec.buffers, [&](const Buffer& buffer) { return varies(buffer, kind); }))
      probes.push_back({size, {kind}});
  }
  for (const InputChange& change : data_changes(planner, trial.launch.config))
    probes.push_back({size, {uniform}, change});
  // The usual data may hold the right output already, and then it would hide work that is skipped.
  for (const InputChange& change : captured_scalar_changes(planner.spec))
    probes.push_back({size, {wide}, change});
  return probes;
}

}  // namespace

bool Probe::is_beyond(const Probe& other) const {
  const auto is_same_or_raised = [&](const auto& own, const auto& others) {
    return own.name == series ? own.value >= others.value : own.value == others.value;
  };
  return series == other.series && change.value >= other.change.value &&
         std::ranges::equal(size, other.size, is_same_or_raised);
}

bool grid_follows(const LaunchPlanner& planner, const KernelConfig& config, const Values& size,
                  std::size_t axis) {
  const auto uses_axis = [&](const std::string& extent) { return mentions(extent, size[axis].name); };
  if (std::ranges::none_of(planner.spec.rule.extent, uses_axis)) return false;
  // A formula may stop growing, as min(blocks, 1024) does. One that outgrows CUDA's limits has not stopped.
  Values huge = size;
  huge[axis].value = largest_probe;
  const Grids grids(planner);
  const PlannedLaunch planned = grids.place(config, huge);
  return !planned.failure.empty() || planned.launch.grid != grids.at(config, size, axis, 2 * largest_probe);
}

std::vector<Probe> plan_probes(LaunchPlanner& planner, const Trial& trial, const Values& tuned_size,
                               double baseline_us, std::uint64_t free_bytes) {
  if (planner.spec.is_captured) return probes_of_capture(planner, trial, tuned_size);
  return ProbePlanner(planner, trial, tuned_size, baseline_us, free_bytes).plan();
}

}  // namespace autotune
