#include "lookup/tables.hpp"

#include <algorithm>
#include <cmath>

#include "model/architectures.hpp"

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

}  // namespace

Tables::Tables(std::string name, const LaunchRule& rule, const Setting& baseline,
               const std::vector<StoredEntry>& entries, Reach reach)
    : reach_(reach) {
  untuned_ = table({}, rule, {baseline}, {});
  for (const auto& [gpu, entry, file] : entries) {
    if (entry.rule.axes != rule.axes) continue;
    if (same_build(rule, entry.baseline.setting, baseline)) {
      if (reach == Reach::any || same_function(rule, entry.baseline.setting, baseline)) {
        tables_.push_back(table(gpu, entry.rule, entry.baseline, entry.sizes));
      }
    } else if (entry.tuned_build && same_function(rule, entry.tuned_build->setting, baseline)) {
      tables_.push_back(table(gpu, entry.rule, *entry.tuned_build, entry.sizes));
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
                            const std::vector<SizeResult>& sizes) {
  const auto described = describe_architecture(gpu.compute_capability);
  const std::int64_t max_shared_bytes = described ? described->max_shared_bytes_per_block() : INT32_MAX;
  // With nothing measured, a cap assumes the threads that an SM of any GPU holds. A cooperative grid must not
  // be too large, so it assumes one block.
  const int assumed =
      rule.cooperative
          ? 1
          : std::max(1, max_threads_per_block / static_cast<int>(baseline.setting.block.volume()));
  const int blocks_per_sm = baseline.blocks_per_sm > 0 ? baseline.blocks_per_sm : assumed;
  const detail::Choice fallback =
      choice(rule, {baseline.setting, blocks_per_sm, max_shared_bytes}, baseline.setting);

  std::vector<detail::TunedSize>& tuned = sizes_.emplace_back();
  for (const SizeResult& result : sizes) {
    const detail::Size size = rule.axis_values(result.size);
    if (!tuned.empty() && rule.axes.size() == 1) tuned.back().up_to = midpoint(tuned.back().size[0], size[0]);
    const auto winner = std::ranges::find_if(result.winners, [&](const Winner& candidate) {
      return (reach_ == Reach::any ? same_build : same_function)(rule, candidate.setting, baseline.setting);
    });
    const bool stays = winner == result.winners.end();
    tuned.push_back({size, INT64_MAX, stays || winner->portable,
                     stays ? fallback : choice(rule, *winner, baseline.setting)});
  }
  return {names_.emplace_back(gpu.name).c_str(),
          gpu.compute_capability,
          gpu.sm_count,
          &compiled(rule).view(),
          fallback,
          {tuned.data(), tuned.size()}};
}

detail::Choice Tables::choice(const LaunchRule& rule, const Winner& winner, const Setting& baseline) {
  const Setting& setting = winner.setting;
  const Dims& block = setting.block;
  const std::size_t form =
      form_numbers_.try_emplace({block.x, block.y, block.z, setting.params}, forms_.size()).first->second;
  if (form == forms_.size()) {
    forms_.push_back(setting);
    std::ranges::transform(setting.params, std::back_inserter(params_.emplace_back()), &NamedValue::value);
  }
  return {setting.block,
          setting.waves,
          winner.blocks_per_sm,
          setting.carveout,
          winner.max_shared_bytes,
          {params_[form].data(), params_[form].size()},
          static_cast<int>(form),
          same_function(rule, setting, baseline),
          compiled(rule).shortcut(setting, winner.max_shared_bytes)};
}

Setting Tables::setting_of(const detail::Choice& choice) const {
  Setting setting = forms_.at(static_cast<std::size_t>(choice.form));
  setting.waves = choice.waves;
  setting.carveout = choice.carveout;
  return setting;
}

const std::vector<detail::Node>& Tables::nodes_of(const detail::Rule& rule) const {
  return std::ranges::find(rules_, &rule, [](const CompiledRule& other) { return &other.view(); })
      ->formulas()
      .nodes();
}

std::vector<StoredEntry> prefer_first(const std::vector<std::vector<StoredEntry>>& by_folder) {
  std::vector<StoredEntry> chosen;
  for (const std::vector<StoredEntry>& entries : by_folder) {
    const bool is_owner = chosen.empty();
    for (const StoredEntry& stored : entries) {
      const auto is_same_kernel = [&](const Entry& first) {
        return first.build.files == stored.entry.build.files && first.build.spec == stored.entry.build.spec;
      };
      if (std::ranges::find(chosen, stored.gpu, &StoredEntry::gpu) != chosen.end()) continue;
      if (is_owner || is_same_kernel(chosen.front().entry)) chosen.push_back(stored);
    }
  }
  return chosen;
}

}  // namespace autotune
