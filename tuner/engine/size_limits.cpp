#include "engine/size_limits.hpp"

#include <algorithm>
#include <bit>

#include "engine/launch_proofs.hpp"
#include "engine/overflow.hpp"
#include "engine/probes.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Returns the largest value of an axis at which no thread's index overflows the 32-bit argument that it is
/// compared with. Returns 0 if there is no such argument, or if the block is a power of two, whose last index
/// then cannot pass the type's maximum.
std::int64_t largest_without_overflow(const LaunchRule& rule, const KernelConfig& config,
                                      const KernelConfig& baseline, const std::string& axis) {
  constexpr std::int64_t widest_tile = 1 << 20;
  const auto limit = std::ranges::find(rule.limits, axis, &LaunchRule::Limit::value);
  const bool ends_with_type = std::has_single_bit(config.block.volume()) && config.params == baseline.params;
  return limit == rule.limits.end() || info(limit->element).bytes != 4 || ends_with_type
             ? 0
             : info(limit->element).highest - widest_tile;
}

/// Returns the axes of the largest passed size that is on no axis smaller than the tuned size.
Values largest_enclosing(const std::vector<Values>& passed_sizes, std::size_t axes) {
  const auto volume = [&](const Values& size) {
    double product = 1;
    for (std::size_t axis = 0; axis < axes; ++axis)
      product *=
          size[axis].value < passed_sizes.front()[axis].value ? 0 : static_cast<double>(size[axis].value);
    return product;
  };
  Values largest = *std::ranges::max_element(passed_sizes, {}, volume);
  largest.resize(axes);
  return largest;
}

}  // namespace

SizeLimits size_limits(LaunchPlanner& planner, const Trial& trial, const std::vector<Values>& passed_sizes,
                       bool passed_doubled_grid) {
  SizeLimits limits;
  const KernelConfig& config = trial.launch.config;
  const LaunchRule& rule = planner.spec.rule;
  const bool is_capped = config.waves > 0;
  const bool can_grow = rule.max_grid == 0 && (!is_capped || (passed_doubled_grid && !rule.cooperative));
  for (const Values& size : passed_sizes) {
    if (!is_capped || !can_grow) break;
    const std::int64_t uncapped = planner.spec_formulas.place(config, size, 0).launch.grid.x;
    const std::int64_t capped =
        planner.spec_formulas.place(config, size, trial.occupancy.blocks_per_sm).launch.grid.x;
    // Only some blocks take a last, partial step. It is rounded up at the tuned size alone, so that a lookup
    // there gives the grid that was timed.
    const std::int64_t rounding = size == passed_sizes.front() ? capped - 1 : 0;
    limits.max_steps = std::max({limits.max_steps, std::int64_t{1}, (uncapped + rounding) / capped});
  }
  // If the config launches the same threads as the baseline, no thread has more work than there.
  const bool keeps_threads =
      is_proved_block_change(planner, config) && rule.counts_threads && !is_capped && can_grow;
  for (std::size_t axis = 0; axis < rule.axes.size(); ++axis) {
    if (keeps_threads || (can_grow && grid_follows(planner, config, passed_sizes.front(), axis))) {
      const std::int64_t most =
          largest_without_overflow(rule, config, planner.spec.baseline, rule.axes[axis]);
      if (most > passed_sizes.front()[axis].value) limits.max_size.push_back({rule.axes[axis], most});
      continue;
    }
    const Values& largest =
        *std::ranges::max_element(passed_sizes, {}, [&](const Values& size) { return size[axis].value; });
    limits.max_size.push_back({rule.axes[axis], std::max<std::int64_t>(largest[axis].value, 1)});
  }
  if (!may_overflow_at_larger_size(planner, config, passed_sizes.front())) return limits;
  for (const NamedValue& limit : largest_enclosing(passed_sizes, rule.axes.size())) {
    const auto known = std::ranges::find(limits.max_size, limit.name, &NamedValue::name);
    if (known == limits.max_size.end()) {
      limits.max_size.push_back(limit);
    } else {
      known->value = std::min(known->value, limit.value);
    }
  }
  return limits;
}

bool may_outgrow_the_gpu(const LaunchRule& rule, const KernelConfig& config) {
  const auto grows = [&](const std::string& text) {
    return std::ranges::any_of(rule.axes, [&](const std::string& axis) { return mentions(text, axis); });
  };
  return rule.cooperative &&
         (grows(rule.shared_bytes) || (config.waves != 1 && std::ranges::any_of(rule.extent, grows)));
}

}  // namespace autotune
