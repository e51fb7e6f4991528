#include "profile/lookup/tuned_bounds.hpp"

#include <algorithm>
#include <utility>

#include "profile/lookup/tables.hpp"

namespace autotune {
namespace {

KernelConfig fastest_build(const KernelProfile& entry) {
  return entry.tuned_build.value_or(entry.baseline).config;
}

/// Keeps the winners that were measured with the code that the program has, and makes them plain launches.
void keep_compiled_winners(KernelProfile& entry, bool has_tuned_bounds) {
  const KernelConfig tuned = fastest_build(entry);
  for (SizeResult& result : entry.sizes) {
    std::erase_if(result.winners, [&](const Winner& winner) {
      const bool has_tuned_macros = same_build(entry.rule, with_bounds(winner.config, tuned.bounds), tuned);
      return winner.config.bounds != (has_tuned_bounds && has_tuned_macros ? tuned.bounds : LaunchBounds{});
    });
    for (Winner& winner : result.winners) winner.config.bounds = {};
  }
  if (!tuned.bounds.are_set()) return;
  Fallback fallback = entry.tuned_build.value();
  fallback.config.bounds = {};
  entry.tuned_build.reset();
  if (!has_tuned_bounds) return;
  if (same_build(entry.rule, fallback.config, entry.baseline.config)) {
    entry.baseline = fallback;
  } else {
    entry.tuned_build = fallback;
  }
}

}  // namespace

BoundsByArchitecture settle_bounds(const std::vector<StoredProfile*>& entries, std::uint64_t largest_baseline,
                                   const Warn& warn) {
  std::map<int, std::vector<const StoredProfile*>> sharing;
  for (const StoredProfile* stored : entries) {
    if (!stored->profile.sizes.empty())
      sharing[virtual_architecture(stored->profile.build)].push_back(stored);
  }
  BoundsByArchitecture settled;
  for (const auto& [architecture, group] : sharing) {
    const auto bounded = std::ranges::find_if(
        group, [](const StoredProfile* stored) { return fastest_build(stored->profile).bounds.are_set(); });
    if (bounded == group.end()) continue;
    const KernelConfig build = fastest_build((*bounded)->profile);
    if (std::cmp_less(build.bounds.max_threads, largest_baseline)) {
      warn(fmt::format(
          "compute_{} gets no launch bounds, because {} forbids the {} threads of a variant's baseline; "
          "to get them, give that variant a spec and a kernel of its own",
          architecture, as_attribute(build.bounds), largest_baseline));
      continue;
    }
    const auto other = std::ranges::find_if(group, [&](const StoredProfile* stored) {
      return !same_build(stored->profile.rule, fastest_build(stored->profile), build);
    });
    if (other == group.end()) {
      settled[architecture] = build;
      continue;
    }
    warn(
        fmt::format("compute_{} gets no launch bounds, because an entry of {} is fastest with {} and one of "
                    "{} is not; to get them, build with a profile folder that has only the first",
                    architecture, (*bounded)->gpu.name, as_attribute(build.bounds), (*other)->gpu.name));
  }
  for (StoredProfile* stored : entries)
    keep_compiled_winners(stored->profile, settled.contains(virtual_architecture(stored->profile.build)));
  return settled;
}

std::vector<StoredProfile> limit_to_baseline_block(std::vector<StoredProfile> entries) {
  // An entry from before a change of the baseline may not fit the bounds that another entry gave the program.
  int tightest = INT32_MAX;
  for (const StoredProfile& stored : entries) {
    if (const LaunchBounds bounds = fastest_build(stored.profile).bounds; bounds.are_set())
      tightest = std::min(tightest, bounds.max_threads);
  }
  std::erase_if(entries, [&](const StoredProfile& stored) {
    return std::cmp_greater(stored.profile.baseline.config.block.volume(), tightest);
  });
  for (auto& [gpu, entry, file] : entries) {
    keep_compiled_winners(entry, entry.takes_bounds);
    const std::uint64_t most_threads = entry.takes_bounds ? entry.baseline.config.block.volume() : UINT64_MAX;
    for (SizeResult& result : entry.sizes)
      std::erase_if(result.winners,
                    [&](const Winner& winner) { return winner.config.block.volume() > most_threads; });
  }
  return entries;
}

}  // namespace autotune
