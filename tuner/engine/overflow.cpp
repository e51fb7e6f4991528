#include "engine/overflow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "engine/traced_call.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Whether the config can be launched at this size, on a GPU with ample memory.
bool can_launch(const LaunchPlanner& planner, const KernelConfig& config, const Values& size) try {
  constexpr double most_bytes = 0x1p38;
  const PlannedLaunch planned = planner.spec_formulas.place(config, size, 0);
  if (!planned.ok()) return false;
  const Workload workload = planner.spec_formulas.workload(planned, 0);
  double bytes = 0;
  for (std::size_t i = 0; i < workload.buffers.size(); ++i)
    bytes += static_cast<double>(workload.baseline.counts[i]) *
             static_cast<double>(info(workload.buffers[i].element).bytes);
  return bytes <= most_bytes;
} catch (const BadInput&) {
  return false;
}

/// Returns `size` and the sizes that follow as the `grown` variables double, for as long as both the config
/// and the baseline can be launched.
std::vector<Values> doubled_sizes(const LaunchPlanner& planner, const KernelConfig& config, Values size,
                                  const std::vector<std::string>& grown) {
  constexpr std::int64_t largest_value = std::int64_t{1} << 40U;
  std::vector<Values> sizes;
  while (can_launch(planner, config, size) && can_launch(planner, planner.spec.baseline, size)) {
    sizes.push_back(size);
    for (NamedValue& variable : size) {
      if (std::ranges::count(grown, variable.name) == 0) continue;
      if (variable.value > largest_value) return sizes;
      variable.value = std::max<std::int64_t>(2 * variable.value, 1);
    }
  }
  return sizes;
}

/// Traces the first thread of each warp in the last block, where the indices are largest.
bool overflows(LaunchPlanner& planner, const KernelConfig& config, const Values& size) {
  const analysis::KernelCode* code = planner.code(planner.provider.function(config));
  if (code == nullptr) return false;
  const PlannedLaunch planned = planner.spec_formulas.place(config, size, 0);
  TracedCall traced(planner, *code, planned);
  // A buffer whose range grows with the size holds indices, so each load from it gives the largest.
  for (const Buffer& buffer : planner.spec_formulas.workload(planned, 0).buffers) {
    const bool holds_indices =
        !info(buffer.element).is_float() && !buffer.range[1].empty() && buffer.data.high > 0;
    traced.launch.contents.push_back(
        holds_indices ? std::optional(static_cast<std::uint64_t>(buffer.data.high - 1)) : std::nullopt);
  }
  const Dims& grid = traced.call.grid;
  const Dims& block = traced.call.block;
  for (unsigned thread = 0; thread < block.volume(); thread += warp_size) {
    const Dims index{thread % block.x, thread / block.x % block.y, thread / block.x / block.y};
    if (traced.tracer.run(traced.launch, {grid.x - 1, grid.y - 1, grid.z - 1}, index).has_overflow)
      return true;
  }
  return false;
}

/// Returns a size at which an index overflows in the config and not in the baseline, as the `grown` variables
/// double together.
std::optional<Values> first_overflow_along(LaunchPlanner& planner, const KernelConfig& config,
                                           const Values& size, const std::vector<std::string>& grown) {
  const std::vector<Values> sizes = doubled_sizes(planner, config, size, grown);
  const auto is_safe = [&](const Values& each) { return !overflows(planner, config, each); };
  // An overflow at the tuned size is harmless, as in a hash, and hides any other.
  if (sizes.empty() || is_safe(sizes.back()) || !is_safe(sizes.front())) return std::nullopt;
  const auto first = std::ranges::partition_point(sizes, is_safe);
  // The two launches end at other indices, so the baseline must hold out for one more doubling.
  const Values& larger = *std::min(first + 1, sizes.end() - 1);
  return overflows(planner, planner.spec.baseline, larger) ? std::nullopt : std::optional(*first);
}

/// Grows each of the `variables` alone, and then all of them.
std::optional<Values> first_overflow(LaunchPlanner& planner, const KernelConfig& config, const Values& size,
                                     const std::vector<std::string>& variables) {
  if (config.params == planner.spec.baseline.params) return std::nullopt;
  for (const std::string& variable : variables) {
    if (auto found = first_overflow_along(planner, config, size, {variable})) return found;
  }
  return variables.size() > 1 ? first_overflow_along(planner, config, size, variables) : std::nullopt;
}

bool has_narrower_type(const Values& params, const Values& baseline_params) {
  return !std::ranges::equal(params, baseline_params, std::not_fn(is_narrower_integer));
}

}  // namespace

bool may_overflow_at_larger_size(LaunchPlanner& planner, const KernelConfig& config, const Values& size) {
  const Spec& spec = planner.spec;
  for (std::size_t i = 0; i < spec.params.size(); ++i) {
    const bool is_named = spec.params[i].holds_booleans || !spec.params[i].cpp_names.empty();
    if (is_named && config.params[i] != spec.baseline.params[i]) return true;
  }
  return first_overflow(planner, config, size, spec.rule.axes).has_value();
}

std::string why_lookup_cannot_avoid_overflow(LaunchPlanner& planner, const KernelConfig& config,
                                             const Values& size) {
  const Spec& spec = planner.spec;
  const auto overflow_in = [&](const Values& params, const Values& baseline_params,
                               const std::vector<std::string>& variables) -> std::string {
    if (has_narrower_type(params, baseline_params)) return "a narrower integer could overflow";
    const std::optional<Values> found = first_overflow(planner, config, size, variables);
    return found ? fmt::format("a 32-bit index would overflow at {}", to_string(*found)) : "";
  };
  const Values macros = spec.rule.macros_of(config);
  if (const Values usual = spec.rule.macros_of(spec.baseline); macros != usual) {
    if (const std::string what = overflow_in(macros, usual, spec.rule.axes); !what.empty())
      return fmt::format("with {}, {}, and a macro serves every size; make it a template argument",
                         to_string(macros), what);
  }
  for (const std::string& variable : spec.tuning_variables()) {
    if (std::ranges::none_of(spec.buffers,
                             [&](const Buffer& buffer) { return mentions(buffer.count, variable); }))
      continue;
    if (const std::string what = overflow_in(config.params, spec.baseline.params, {variable}); !what.empty())
      return fmt::format("{}, and a lookup does not know '{}'; add that to \"axes\"", what, variable);
  }
  return {};
}

}  // namespace autotune
