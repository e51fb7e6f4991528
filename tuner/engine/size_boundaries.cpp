#include "engine/size_boundaries.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/errors.hpp"

namespace autotune {
namespace {

using Indices = std::vector<std::size_t>;

constexpr double affordable = 1.03;
constexpr std::size_t most_contenders = 32;
constexpr double least_boundary_distance = 0.05;  // a log distance; a closer boundary would show nothing new

/// Returns the geometric mean, rounded towards `own` to keep any alignment that both sizes have.
std::int64_t halfway(std::int64_t own, std::int64_t other) {
  const double middle = std::sqrt(static_cast<double>(own) * static_cast<double>(other));
  const auto shared = static_cast<double>(
      std::uint64_t{1} << std::countr_zero(static_cast<std::uint64_t>(own | other | 1LL << 40)));
  const double unit = std::clamp(std::exp2(std::floor(std::log2(middle + 1)) - 5), 1.0, shared);
  return own == other ? own
                      : static_cast<std::int64_t>(
                            unit * (own < other ? std::floor(middle / unit) : std::ceil(middle / unit)));
}

/// Returns the members of a race class that could win, fastest first.
Indices contenders_of(Indices members, const std::vector<Trial>& trials, double baseline_us) {
  const auto time_of = [&](std::size_t i) { return trials[i].time_us(); };
  std::ranges::stable_sort(members, {}, time_of);
  members.resize(std::min(members.size(), most_contenders));
  const double cut =
      members.empty() ? 0 : std::min(baseline_us, time_of(members.front()) * affordable * affordable);
  std::erase_if(members, [&](std::size_t i) { return time_of(i) >= cut; });
  return members;
}

/// A config that cannot launch does not count as losing, because a lookup then gives the baseline.
bool loses_to(const Trial& trial, const Trial& baseline) {
  return trial.status != Status::unlaunchable && baseline.timing &&
         trial.time_us() > baseline.time_us() + least_gain_us(baseline.time_us());
}

}  // namespace

std::vector<Values> boundaries_of(const Values& size, std::vector<Values> sizes, std::size_t axes) {
  const auto distance = [&](const Values& a, const Values& b) {
    const auto log_of = [](const NamedValue& side) {
      return std::log(std::max(static_cast<double>(side.value), 1.0));
    };
    double sum = 0;
    for (std::size_t axis = 0; axis < axes; ++axis) sum += std::abs(log_of(a[axis]) - log_of(b[axis]));
    return sum;
  };
  std::ranges::stable_sort(sizes, {}, [&](const Values& other) { return distance(size, other); });
  std::vector<Values> boundaries;
  for (const Values& neighbour : sizes) {
    Values boundary = size;
    for (std::size_t axis = 0; axis < axes; ++axis)
      boundary[axis].value = halfway(size[axis].value, neighbour[axis].value);
    const double reach = distance(size, boundary);
    const auto is_nearer = [&](const Values& other) { return distance(other, boundary) < reach - 1e-9; };
    if (reach > least_boundary_distance && std::ranges::none_of(sizes, is_nearer))
      boundaries.push_back(std::move(boundary));
    if (boundaries.size() == 2 * axes) break;
  }
  return boundaries;
}

std::map<std::size_t, std::vector<Values>> SizeBoundaries::drop_configs_slow_between_sizes(
    SizeEvaluator& evaluator, Race& race) {
  const std::vector<Trial>& trials = evaluator.trials();
  const double baseline_us = trials[race.baseline].time_us();
  std::vector<Indices> contenders;
  Indices field{race.baseline};
  for (const Indices& members : race.classes) {
    for (const std::size_t i : contenders.emplace_back(contenders_of(members, trials, baseline_us))) {
      if (std::ranges::count(field, i) == 0) field.push_back(i);
    }
  }
  const std::vector<Values> boundaries =
      boundaries_of(evaluator.size(), sizes_, planner_.spec.rule.axes.size());
  if (field.size() == 1 || boundaries.empty()) return {};

  std::vector<KernelConfig> configs;
  for (const std::size_t i : field) configs.push_back(trials[i].launch.config);
  std::map<std::size_t, std::vector<Values>> losses;
  for (const Values& boundary : boundaries) {
    try {
      (void)evaluators_.emplace_back(planner_, journal_, boundary, cache_, seed_)
          .screen(planner_.spec.baseline);
    } catch (const Error&) {
      continue;  // The baseline cannot run at this size, or its data comes from a file.
    }
    const Indices screened = evaluators_.back().screen(configs);
    const std::vector<Trial>& there = evaluators_.back().trials();
    for (std::size_t k = 1; k < field.size(); ++k) {
      if (loses_to(there[screened[k]], there[screened.front()])) losses[field[k]].push_back(boundary);
    }
  }

  for (std::size_t c = 0; c < contenders.size(); ++c) {
    Indices safe = contenders[c];
    if (std::erase_if(safe, [&](std::size_t i) { return losses.contains(i); }) == 0) continue;
    const double safe_us = safe.empty() ? baseline_us : trials[safe.front()].time_us();
    if (safe_us <= trials[contenders[c].front()].time_us() * affordable) race.classes[c] = std::move(safe);
  }
  return losses;
}

}  // namespace autotune
