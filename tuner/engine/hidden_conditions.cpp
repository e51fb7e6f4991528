#include "engine/hidden_conditions.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "support/errors.hpp"

namespace autotune {
namespace {

/// Values on both sides of `own` that cross the usual kinds of condition: limits, and divisors.
std::set<std::int64_t> values_around(std::int64_t own) {
  constexpr unsigned most_doublings = 24;
  own = std::min<std::int64_t>(own, UINT32_MAX);
  std::set<std::int64_t> values{own + 1, 3 * own};
  for (unsigned doublings = 0; doublings <= most_doublings; ++doublings)
    values.insert(
        {std::int64_t{1} << doublings, own << doublings, std::max<std::int64_t>(own >> doublings, 1)});
  return values;
}

/// Adds the nearest size on each side of `base`, along one variable, that only the baseline may have.
void add_nearest(const LaunchPlanner& planner, const KernelConfig& config, const Values& base,
                 std::size_t variable, std::vector<Values>& sizes) {
  std::optional<Values> smaller;
  Values size = base;
  for (const std::int64_t value : values_around(base[variable].value)) {
    size[variable].value = value;
    if (!meets_conditions(planner, planner.spec.baseline, size) || meets_conditions(planner, config, size))
      continue;
    if (value > base[variable].value) {
      sizes.push_back(size);
      break;
    }
    smaller = size;
  }
  if (smaller) sizes.push_back(*smaller);
}

}  // namespace

bool meets_conditions(const LaunchPlanner& planner, const KernelConfig& config, const Values& size) try {
  return planner.spec_formulas.violated(config, size).empty();
} catch (const BadInput&) {
  return false;
}

std::vector<Values> sizes_beyond_conditions(const LaunchPlanner& planner, const KernelConfig& config,
                                            const Values& base) {
  const std::size_t axes = planner.spec.rule.axes.size();
  // Whole tiles on the axes would always meet a condition such as `rows * columns % 4 == 0`.
  Values odd = base;
  for (std::size_t axis = 0; axis < axes; ++axis) odd[axis].value |= 1;
  std::vector<Values> sizes;
  for (std::size_t variable = axes; variable < base.size(); ++variable) {
    add_nearest(planner, config, base, variable, sizes);
    add_nearest(planner, config, odd, variable, sizes);
  }
  return sizes;
}

Spec without_hidden_conditions(Spec spec) {
  std::erase_if(spec.where, [&](const std::string& clause) { return spec.uses_tuning_variable(clause); });
  return spec;
}

}  // namespace autotune
