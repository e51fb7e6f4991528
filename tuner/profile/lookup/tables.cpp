#include "profile/lookup/tables.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/architectures.hpp"

namespace autotune {
namespace {

/// The largest size that is no farther from `lower` than from `upper`, by log distance.
std::int64_t midpoint(std::int64_t lower, std::int64_t upper) {
  __extension__ using Wide = __int128;
  const Wide product = Wide{std::max<std::int64_t>(lower, 1)} * upper;
  auto root = static_cast<Wide>(std::sqrt(static_cast<long double>(product)));
  while (root * root > product) --root;
  while ((root + 1) * (root + 1) <= product) ++root;
  return static_cast<std::int64_t>(std::min<Wide>(root, upper - 1));
}

detail::GridShape shape_at(const CompiledRule& formulas, const KernelConfig& config, int blocks_per_sm,
                           const detail::Size& size, int sm_count) {
  detail::Variables variables = variables_of(config);
  variables[detail::slot::sm_count] = sm_count;
  std::ranges::copy(size, variables.begin() + detail::slot::axes);
  return detail::shape_of(formulas.view(), variables, std::int64_t{config.waves} * blocks_per_sm * sm_count);
}

/// Format 1 does not say how much work a capped grid was checked with. It was that of its own size, and at
/// least two steps.
std::int64_t steps_of_format_1(const CompiledRule& formulas, const Winner& winner, const detail::Size& size,
                               int sm_count) {
  const std::int64_t uncapped = shape_at(formulas, winner.config, 0, size, sm_count).grid.x;
  const std::int64_t capped = shape_at(formulas, winner.config, winner.blocks_per_sm, size, sm_count).grid.x;
  return std::max<std::int64_t>((uncapped + capped - 1) / capped, 2);
}

}  // namespace

int virtual_architecture(const BuildFingerprint& build) {
  const std::size_t digits = build.architecture.find('_') + 1;
  int version = 0;
  if (build.compiler != "in process")
    std::from_chars(build.architecture.data() + digits, build.architecture.data() + build.architecture.size(),
                    version);
  return std::clamp(version, 0, 9999);
}

bool suits_plain_form(const LaunchRule& rule, const Launch& launch, const Launch& baseline,
                      std::int64_t default_shared_bytes) {
  return same_function(rule, launch.config, baseline.config) &&
         launch.config.carveout == baseline.config.carveout &&
         launch.shared_bytes <= std::max(default_shared_bytes, baseline.shared_bytes);
}

bool suits_plain_form(const LaunchRule& rule, const CompiledRule& formulas, const Winner& winner,
                      const Fallback& baseline, const detail::Size& size, int sm_count) {
  const auto launch_of = [&](const KernelConfig& config, int blocks_per_sm) {
    const detail::GridShape shape = shape_at(formulas, config, blocks_per_sm, size, sm_count);
    return Launch{config, shape.grid, shape.shared_bytes};
  };
  return suits_plain_form(rule, launch_of(winner.config, winner.blocks_per_sm),
                          launch_of(baseline.config, baseline.blocks_per_sm), winner.default_shared_bytes);
}

Tables::Tables(std::string name, const LaunchRule& rule, const KernelConfig& baseline,
               const std::vector<StoredProfile>& entries, Reach reach)
    : reach_(reach) {
  untuned_ = table({}, rule, {baseline}, {});
  for (const auto& [gpu, entry, file] : entries) {
    if (entry.rule.axes != rule.axes) continue;
    LaunchRule its_rule = entry.rule;
    if (its_rule.launch_params.empty()) its_rule.launch_params = rule.launch_params;  // Format 1 has none.
    if (same_build(rule, entry.baseline.config, baseline)) {
      if (reach == Reach::any || same_function(rule, entry.baseline.config, baseline)) {
        tables_.push_back(table(gpu, its_rule, entry.baseline, entry));
      }
    } else if (entry.tuned_build && same_function(rule, entry.tuned_build->config, baseline)) {
      tables_.push_back(table(gpu, its_rule, *entry.tuned_build, entry));
    }
  }
  kernel_ = {names_.emplace_back(std::move(name)).c_str(), {tables_.data(), tables_.size()}, &untuned_};
}

const CompiledRule& Tables::compiled(const LaunchRule& rule) {
  const auto index = static_cast<std::size_t>(std::ranges::find(rule_texts_, rule) - rule_texts_.begin());
  if (index == rules_.size()) rules_.emplace_back(rule_texts_.emplace_back(rule));
  return rules_[index];
}

detail::Table Tables::table(const GpuModel& gpu, const LaunchRule& rule, const Fallback& baseline,
                            const KernelProfile& entry) {
  const auto described = describe_architecture(gpu.compute_capability);
  const std::int64_t max_shared_bytes = described ? described->max_shared_bytes_per_block() : INT32_MAX;
  // With nothing measured, a cap assumes the threads that an SM of any GPU holds. A cooperative grid must not
  // be too large, so it assumes one block.
  const int assumed =
      rule.cooperative
          ? 1
          : std::max(1, max_threads_per_block / static_cast<int>(baseline.config.block.volume()));
  const int blocks_per_sm = baseline.blocks_per_sm > 0 ? baseline.blocks_per_sm : assumed;
  const detail::Choice fallback =
      choice(rule, {baseline.config, blocks_per_sm, max_shared_bytes}, baseline.config);

  std::vector<detail::TunedSize>& tuned = sizes_.emplace_back();
  bool has_carveouts = false;
  for (const SizeResult& result : entry.sizes) {
    const detail::Size size = rule.axis_values(result.size);
    if (!tuned.empty() && rule.axes.size() == 1) tuned.back().up_to = midpoint(tuned.back().size[0], size[0]);
    const auto winner = std::ranges::find_if(result.winners, [&](const Winner& candidate) {
      if (reach_ == Reach::any) return same_build(rule, candidate.config, baseline.config);
      if (reach_ == Reach::prepared) return same_function(rule, candidate.config, baseline.config);
      return suits_plain_form(rule, compiled(rule), candidate, baseline, size, gpu.sm_count);
    });
    for (const Winner& any : result.winners) has_carveouts = has_carveouts || any.config.carveout >= 0;
    if (winner == result.winners.end()) {
      tuned.push_back({size, INT64_MAX, true, fallback, {}});
      continue;
    }
    Winner served = *winner;
    if (served.config.waves > 0 && served.max_steps == 0 && served.max_size.empty() && !rule.cooperative)
      served.max_steps = steps_of_format_1(compiled(rule), served, size, gpu.sm_count);
    if (reach_ == Reach::plain)
      served.max_shared_bytes = std::min(served.max_shared_bytes, served.default_shared_bytes);
    std::vector<detail::Size>& slow = slow_sizes_.emplace_back();
    for (const Values& other : served.slow_sizes) slow.push_back(rule.axis_values(other));
    tuned.push_back({size,
                     INT64_MAX,
                     served.valid_at_other_sizes,
                     choice(rule, served, baseline.config),
                     {slow.data(), slow.size()}});
  }
  return {names_.emplace_back(gpu.name).c_str(),
          gpu.compute_capability,
          gpu.sm_count,
          &compiled(rule).view(),
          fallback,
          {tuned.data(), tuned.size()},
          has_carveouts,
          virtual_architecture(entry.build),
          std::ranges::count(entry.build.flags, "--relocatable-device-code=true") > 0};
}

detail::Choice Tables::choice(const LaunchRule& rule, const Winner& winner, const KernelConfig& baseline) {
  const KernelConfig& config = winner.config;
  const Dims& block = config.block;
  const std::size_t form =
      form_numbers_.try_emplace({block.x, block.y, block.z, config.params}, forms_.size()).first->second;
  if (form == forms_.size()) {
    forms_.push_back(config);
    std::ranges::transform(config.params, std::back_inserter(params_.emplace_back()), &NamedValue::value);
    std::vector<autotune_param>& named = named_params_.emplace_back();
    for (const NamedValue& param : config.params)
      named.push_back(
          {names_.emplace_back(param.name).c_str(), names_.emplace_back(param.text()).c_str(), param.value});
  }
  detail::Shortcut shortcut = compiled(rule).shortcut(config, winner.max_shared_bytes);
  detail::Size max_size{};
  for (std::size_t axis = 0; axis < rule.axes.size(); ++axis) {
    const std::int64_t most = max_size.at(axis) = value_of(winner.max_size, rule.axes[axis]).value_or(0);
    if (most > 0 && most < shortcut.limit.at(axis))
      shortcut.limit.at(axis) = static_cast<std::uint32_t>(most);
  }
  return {config.block,
          config.waves,
          winner.blocks_per_sm,
          config.carveout,
          winner.max_shared_bytes,
          {params_[form].data(), params_[form].size()},
          static_cast<int>(form),
          same_function(rule, config, baseline),
          shortcut,
          winner.max_steps,
          max_size,
          named_params_[form].data()};
}

KernelConfig Tables::config_of(const detail::Choice& choice) const {
  KernelConfig config = forms_.at(static_cast<std::size_t>(choice.form));
  config.waves = choice.waves;
  config.carveout = choice.carveout;
  return config;
}

const std::vector<detail::Node>& Tables::nodes_of(const detail::Rule& rule) const {
  return std::ranges::find(rules_, &rule, [](const CompiledRule& other) { return &other.view(); })
      ->formulas()
      .nodes();
}

}  // namespace autotune
