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

/// Traces a config's last block, where the indices are largest. An instruction that overflows at the tuned
/// size is meant to, as in a hash.
class LastBlock {
 public:
  enum class Warps : std::uint8_t { first_and_last, all };

  LastBlock(LaunchPlanner& planner, const KernelConfig& config, const Values& tuned_size, Warps warps)
      : planner_(planner),
        config_(config),
        code_(planner.code(planner.provider.function(config))),
        warps_(warps) {
    for (analysis::ThreadTrace& trace : traces_at(tuned_size)) harmless_.merge(trace.overflowed);
  }

  [[nodiscard]] bool overflows_at(const Values& size) const {
    return std::ranges::any_of(traces_at(size), &analysis::ThreadTrace::is_spoiled);
  }

 private:
  [[nodiscard]] std::vector<analysis::ThreadTrace> traces_at(const Values& size) const {
    if (code_ == nullptr || !can_launch(planner_, config_, size)) return {};
    const PlannedLaunch planned = planner_.spec_formulas.place(config_, size, 0);
    TracedCall traced(planner_, *code_, planned);
    // A buffer whose range grows with the size holds indices, so each load from it gives the largest.
    for (const Buffer& buffer : planner_.spec_formulas.workload(planned, 0).buffers) {
      const bool holds_indices =
          !info(buffer.element).is_float() && !buffer.range[1].empty() && buffer.data.high > 0;
      traced.launch.contents.push_back(
          holds_indices ? std::optional(static_cast<std::uint64_t>(buffer.data.high - 1)) : std::nullopt);
    }
    const Dims& grid = traced.call.grid;
    const Dims& block = traced.call.block;
    std::vector<analysis::ThreadTrace> traces;
    for (unsigned thread = 0; thread < block.volume(); thread += warp_size) {
      if (warps_ == Warps::first_and_last && thread > 0 && thread + warp_size < block.volume()) continue;
      const Dims index{thread % block.x, thread / block.x % block.y, thread / block.x / block.y};
      traces.push_back(traced.tracer.run(traced.launch, {grid.x - 1, grid.y - 1, grid.z - 1}, index,
                                         {.harmless_overflows = &harmless_}));
    }
    return traces;
  }

  const LaunchPlanner& planner_;
  const KernelConfig& config_;
  const analysis::KernelCode* code_;
  Warps warps_;
  analysis::InstructionSet harmless_;
};

/// Looks for a size at which a config overflows and the baseline does not.
class OverflowSearch {
 public:
  OverflowSearch(LaunchPlanner& planner, const KernelConfig& config, const Values& tuned_size)
      : planner_(planner),
        config_(config),
        tuned_(tuned_size),
        own_(planner, config, tuned_size, LastBlock::Warps::first_and_last) {}

  /// Grows each axis alone, and then all of them.
  [[nodiscard]] std::optional<Values> along_axes() const {
    const std::vector<std::string>& axes = planner_.spec.rule.axes;
    for (const std::string& axis : axes) {
      if (auto found = first_overflow(tuned_, {axis})) return found;
    }
    return axes.size() > 1 ? first_overflow(tuned_, axes) : std::nullopt;
  }

  /// Returns a size whose overflow depends on this variable, which is no axis.
  [[nodiscard]] std::optional<Values> caused_by(const std::string& variable) const {
    if (auto found = first_overflow(tuned_, {variable})) return found;
    // A trace cannot reach the end of a long loop over the variable. So it gets a short one, and an axis
    // grows.
    constexpr std::int64_t short_loop = 128;
    const auto with_value = [&](Values size, std::int64_t value) {
      std::ranges::find(size, variable, &NamedValue::name)->value = value;
      return size;
    };
    for (const std::string& axis : planner_.spec.rule.axes) {
      std::optional<Values> found = first_overflow(with_value(tuned_, short_loop), {axis});
      if (found && !own_.overflows_at(with_value(*found, short_loop / 4))) return found;
    }
    return std::nullopt;
  }

 private:
  /// The `grown` variables double together, from their values in `start`.
  [[nodiscard]] std::optional<Values> first_overflow(const Values& start,
                                                     const std::vector<std::string>& grown) const {
    const std::vector<Values> sizes = doubled_sizes(planner_, config_, start, grown);
    const auto is_safe = [&](const Values& size) { return !own_.overflows_at(size); };
    if (sizes.empty() || is_safe(sizes.back())) return std::nullopt;
    const auto first = std::ranges::partition_point(sizes, is_safe);
    // The two launches end at other indices, so the baseline must hold out for one more doubling.
    const Values& larger = *std::min(first + 1, sizes.end() - 1);
    const LastBlock baseline(planner_, planner_.spec.baseline, tuned_, LastBlock::Warps::all);
    return baseline.overflows_at(larger) ? std::nullopt : std::optional(*first);
  }

  LaunchPlanner& planner_;
  const KernelConfig& config_;
  const Values& tuned_;
  LastBlock own_;
};

/// Returns the config with the baseline's value of each parameter that is not a macro.
KernelConfig with_only_its_macros(const Spec& spec, KernelConfig config) {
  for (std::size_t i = 0; i < spec.params.size(); ++i) {
    if (spec.params[i].kind != Parameter::Kind::macro) config.params[i] = spec.baseline.params[i];
  }
  return config;
}

/// Describes the config's overflow, or is empty. `find` runs the search, unless the types' names suffice.
template <class Find>
std::string describe_overflow(LaunchPlanner& planner, const KernelConfig& config, const Values& size,
                              Find find) {
  const Values& usual = planner.spec.baseline.params;
  if (config.params == usual) return {};
  if (!std::ranges::equal(config.params, usual, std::not_fn(is_narrower_integer)))
    return "a narrower integer could overflow";
  const std::optional<Values> found = std::invoke(find, OverflowSearch(planner, config, size));
  return found ? fmt::format("a 32-bit integer would overflow at {}", to_string(*found)) : "";
}

}  // namespace

bool differs_only_in_macros(const Spec& spec, const KernelConfig& config) {
  return with_only_its_macros(spec, config) == config;
}

bool may_overflow_at_larger_size(LaunchPlanner& planner, const KernelConfig& config, const Values& size) {
  const Spec& spec = planner.spec;
  for (std::size_t i = 0; i < spec.params.size(); ++i) {
    const bool is_named = spec.params[i].holds_booleans || !spec.params[i].cpp_names.empty();
    if (is_named && config.params[i] != spec.baseline.params[i]) return true;
  }
  return !describe_overflow(planner, config, size, &OverflowSearch::along_axes).empty();
}

std::string why_lookup_cannot_avoid_overflow(LaunchPlanner& planner, const KernelConfig& config,
                                             const Values& size) {
  const Spec& spec = planner.spec;
  const KernelConfig build = with_only_its_macros(spec, config);
  if (const std::string what = describe_overflow(planner, build, size, &OverflowSearch::along_axes);
      !what.empty()) {
    return fmt::format("with {}, {}, and a macro serves every size; make it a template argument",
                       to_string(spec.rule.macros_of(config)), what);
  }
  for (const std::string& variable : spec.tuning_variables()) {
    if (std::ranges::none_of(spec.buffers,
                             [&](const Buffer& buffer) { return mentions(buffer.count, variable); }))
      continue;
    const auto find = [&](const OverflowSearch& search) { return search.caused_by(variable); };
    if (const std::string what = describe_overflow(planner, config, size, find); !what.empty())
      return fmt::format("{}, and a lookup does not know '{}'; add that to \"axes\"", what, variable);
  }
  return {};
}

}  // namespace autotune
