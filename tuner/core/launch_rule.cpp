#include "core/launch_rule.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/block_freedom.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {

using detail::Op;
namespace slot = detail::slot;

std::string extent_size_name(bool counts_threads, int axis) {
  return fmt::format("{}_{}", counts_threads ? "threads" : "blocks", axis_name(axis));
}

bool LaunchRule::is_given_by_program(int axis) const {
  const std::string size = extent_size_name(counts_threads, axis);
  return std::cmp_less(axis, extent.size()) && extent[static_cast<std::size_t>(axis)] == size &&
         std::ranges::count(axes, size) > 0;
}

bool LaunchRule::is_macro(const std::string& name) const { return std::ranges::count(macros, name) > 0; }

bool LaunchRule::reads(const std::string& name) const {
  const auto has_name = [&](const std::string& formula) { return mentions(formula, name); };
  return has_name(shared_bytes) || std::ranges::any_of(extent, has_name) ||
         std::ranges::any_of(where, has_name);
}

Values LaunchRule::macros_of(const KernelConfig& config) const {
  Values values = config.params;
  std::erase_if(values, [&](const NamedValue& value) { return !is_macro(value.name); });
  return values;
}

std::vector<std::string> LaunchRule::scope(const std::vector<std::string>& tuning_variables) const {
  std::vector<std::string> names{"block_x", "block_y", "block_z", "grid_x", "grid_y", "grid_z", "sm_count"};
  names.insert(names.end(), axes.begin(), axes.end());
  names.resize(slot::params);
  for (const auto* more : {&params, &macros, &tuning_variables})
    names.insert(names.end(), more->begin(), more->end());
  return names;
}

detail::Size LaunchRule::axis_values(const Values& size) const {
  if (axes.size() == 1 && size.size() == 1 && size.front().name.empty()) return {size.front().value};
  detail::Size values{};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const auto value = value_of(size, axes[axis]);
    if (!value)
      throw BadInput("the size needs a value for '{}': write --size {}=...", axes[axis],
                     fmt::join(axes, "=...,"));
    values.at(axis) = *value;
  }
  return values;
}

detail::Variables variables_of(const KernelConfig& config) {
  detail::Variables variables{config.block.x, config.block.y, config.block.z};
  for (std::size_t i = 0; i < config.params.size(); ++i)
    variables.at(slot::params + i) = config.params[i].value;
  return variables;
}

CompiledRule::CompiledRule(const LaunchRule& rule) : formulas_(rule.scope()) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const int root = formulas_.add(axis < rule.extent.size() ? rule.extent[axis] : "1");
    if (formulas_.reads(root, slot::grid, 3))
      throw BadInput("\"{}\" sizes the grid, so it cannot use it", rule.extent[axis]);
    view_.extent.at(axis) = root;
  }
  view_.shared_bytes = formulas_.add(rule.shared_bytes);

  const auto require = [&](int formula, std::string failure) {
    conditions_.push_back({formula, failures_.emplace_back(std::move(failure)).c_str()});
  };
  for (const LaunchRule::Limit& limit : rule.limits) {
    const int value = formulas_.add(limit.value);
    const std::int64_t highest = info(limit.element).highest;
    const int fits = formulas_.add(Op::less_equal, value, formulas_.add_constant(highest));
    bounds_.push_back({fits, value, highest});
    require(
        fits,
        fmt::format("the argument '{}' is an {}, which holds at most {}; widen it in the kernel and the spec",
                    limit.argument, info(limit.element).name, highest));
  }
  for (const std::string& text : rule.where)
    require(formulas_.add(text), fmt::format("\"{}\" is false", text));

  view_.nodes = formulas_.nodes().data();
  view_.axis_count = static_cast<int>(rule.axes.size());
  view_.counts_threads = rule.counts_threads;
  view_.conditions = {conditions_.data(), conditions_.size()};
  view_.max_grid = rule.max_grid;
  view_.cluster = rule.cluster;
  view_.cooperative = rule.cooperative;
}

bool CompiledRule::is_fixed(int root) const {
  return !formulas_.reads(root, slot::grid, slot::params - slot::grid);
}

std::optional<std::int64_t> CompiledRule::fixed_value(int root, const detail::Variables& variables) const {
  if (!is_fixed(root)) return std::nullopt;
  detail::FormulaEvaluator evaluate(view_.nodes, variables.data());
  const std::int64_t value = evaluate(root);
  return evaluate.error() == nullptr && value >= 0 && value <= INT32_MAX ? std::optional(value)
                                                                         : std::nullopt;
}

std::optional<CompiledRule::Quotient> CompiledRule::as_quotient(int root,
                                                                const detail::Variables& variables) const {
  if (const auto value = fixed_value(root, variables)) return Quotient{-1, *value};
  const detail::Node& node = view_.nodes[root];
  if (node.op == Op::variable && node.value >= slot::axes && node.value < slot::params) {
    return Quotient{static_cast<int>(node.value) - slot::axes, 1};
  }
  if (const auto condition = node.op == Op::conditional ? fixed_value(node.a, variables) : std::nullopt)
    return as_quotient(*condition != 0 ? node.b : node.c, variables);
  if (node.op != Op::ceil_div) return std::nullopt;
  // ceil_div(ceil_div(n, a), b) == ceil_div(n, a * b)
  const auto inner = as_quotient(node.a, variables);
  const std::int64_t divisor = fixed_value(node.b, variables).value_or(0);
  if (!inner || inner->axis < 0 || divisor == 0 || inner->divisor * divisor > INT32_MAX) return std::nullopt;
  return Quotient{inner->axis, inner->divisor * divisor};
}

detail::Shortcut CompiledRule::shortcut(const KernelConfig& config, std::int64_t max_shared_bytes) const {
  const detail::Variables variables = variables_of(config);
  const auto shared_bytes = fixed_value(view_.shared_bytes, variables);
  if (view_.cluster != Dims{} || !shared_bytes || *shared_bytes > max_shared_bytes) return {};

  detail::Shortcut shortcut{};
  shortcut.shared_bytes = static_cast<std::uint32_t>(*shared_bytes);
  shortcut.limit.fill(UINT32_MAX);
  // Narrows the sizes to those at which `quotient` is at most `highest`. False if there are none.
  const auto bound = [&](const Quotient& quotient, std::int64_t highest) {
    if (quotient.axis < 0) return quotient.divisor <= highest;
    std::uint32_t& limit = shortcut.limit.at(quotient.axis);
    if (highest < limit)
      limit = static_cast<std::uint32_t>(std::min<std::int64_t>(limit, highest * quotient.divisor));
    return true;
  };

  for (std::size_t axis = 0; axis < 3; ++axis) {
    auto quotient = as_quotient(view_.extent.at(axis), variables);
    if (!quotient || quotient->divisor == 0) return {};
    const std::int64_t block = view_.counts_threads ? variables.at(slot::block + axis) : 1;
    quotient->divisor =
        quotient->axis < 0 ? (quotient->divisor + block - 1) / block : quotient->divisor * block;
    if (quotient->divisor > INT32_MAX ||
        !bound(*quotient, axis == 0 ? detail::max_grid_x : detail::max_grid_yz))
      return {};
    shortcut.axis.at(axis) = quotient->axis;
    shortcut.divisor.at(axis) = static_cast<std::uint32_t>(quotient->divisor);
  }
  for (const detail::Condition& condition : conditions_) {
    const auto upper = std::ranges::find(bounds_, condition.formula, &UpperBound::condition);
    if (upper == bounds_.end()) {
      if (fixed_value(condition.formula, variables).value_or(0) == 0) return {};
    } else if (const auto quotient = as_quotient(upper->formula, variables);
               !quotient || !bound(*quotient, upper->highest)) {
      return {};
    }
  }
  return shortcut;
}

}  // namespace autotune
