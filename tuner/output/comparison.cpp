#include "output/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace autotune {
namespace {

ComparedSide side_of(const KernelProfile& entry, const SizeResult& result) {
  if (result.winners.empty()) return {result, entry.baseline.config, result.baseline};
  return {result, result.winners.front().config, result.winners.front().timing};
}

bool serves_other_sizes(const SizeResult& result) {
  return result.winners.empty() || result.winners.front().valid_at_other_sizes;
}

void judge(ComparedSize& row) {
  if (!row.a || !row.b) {
    row.change = row.a ? Change::only_a : Change::only_b;
    return;
  }
  const SizeResult& a = row.a->result;
  const SizeResult& b = row.b->result;
  if (a.timer != b.timer) row.remarks.push_back(fmt::format("the timer was {} and is {}", a.timer, b.timer));
  if (a.cache != b.cache) row.remarks.push_back(fmt::format("the cache was {} and is {}", a.cache, b.cache));
  const double loss_us = row.b->timing.time_us - row.a->timing.time_us;
  if (!row.remarks.empty()) {
    row.change = Change::unlike;
  } else if (std::abs(loss_us) > margin_us(row.a->timing, row.b->timing)) {
    row.change = loss_us > 0 ? Change::slower : Change::faster;
  }
  if (!a.winners.empty() && b.winners.empty()) row.remarks.emplace_back("the winner is lost");
  if (serves_other_sizes(a) && !serves_other_sizes(b))
    row.remarks.emplace_back("B's winner serves this size alone");
}

std::vector<ComparedSize> compare_sizes(const KernelProfile* a, const KernelProfile* b) {
  std::map<Values, ComparedSize> rows;
  for (const auto& [entry, side] : {std::pair(a, &ComparedSize::a), std::pair(b, &ComparedSize::b)}) {
    if (entry == nullptr) continue;
    for (const SizeResult& result : entry->sizes) {
      Values key = result.size;
      std::ranges::sort(key);  // two specs may list the same variables in two orders
      rows.try_emplace(key, ComparedSize{result.size}).first->second.*side = side_of(*entry, result);
    }
  }
  std::vector<ComparedSize> sizes;
  sizes.reserve(rows.size());
  for (auto& [key, row] : rows) judge(sizes.emplace_back(std::move(row)));
  return sizes;
}

void add_driver_change(ComparedKernel& kernel) {
  for (const ComparedSize& row : kernel.sizes) {
    if (!row.a || !row.b || row.a->result.driver == row.b->result.driver) continue;
    kernel.differences.push_back(
        fmt::format("the driver was {} and is {}", row.a->result.driver, row.b->result.driver));
    return;
  }
}

/// Kernels of two projects may share a name, so the latest build of the same source as `other` is preferred.
const KernelProfile& counterpart(const Builds& builds, const KernelProfile* other) {
  const auto found = std::ranges::find_if(builds, [&](const KernelProfile& entry) {
    return other != nullptr && entry.origin.source == other->origin.source &&
           entry.origin.built_in == other->origin.built_in &&
           entry.origin.is_experiment == other->origin.is_experiment;
  });
  return found != builds.end() ? *found : main_build(builds);
}

/// Either profile may be missing.
void compare_pair(const Profile* a, const Profile* b, std::vector<ComparedKernel>& kernels) {
  std::map<std::string, std::pair<const KernelProfile*, const KernelProfile*>> pairs;
  if (b != nullptr) {
    for (const auto& [name, builds] : b->kernels) pairs[name].second = &main_build(builds);
  }
  if (a != nullptr) {
    for (const auto& [name, builds] : a->kernels)
      pairs[name].first = &counterpart(builds, pairs[name].second);
  }
  for (const auto& [name, pair] : pairs) {
    const auto [in_a, in_b] = pair;
    ComparedKernel& kernel =
        kernels.emplace_back(ComparedKernel{.name = name, .sizes = compare_sizes(in_a, in_b)});
    if (a != nullptr) kernel.gpu_a = a->gpu;
    if (b != nullptr) kernel.gpu_b = b->gpu;
    if (in_a != nullptr && in_b != nullptr) kernel.differences = differences(*in_a, *in_b);
    add_driver_change(kernel);
  }
}

const Profile* profile_of(const std::vector<Profile>& profiles, const GpuModel& gpu) {
  const auto found = std::ranges::find(profiles, gpu, &Profile::gpu);
  return found == profiles.end() ? nullptr : &*found;
}

}  // namespace

// The minimums of 2% and 0.1 us cover what one run's noise cannot show: another day's clocks, and other
// buffer addresses.
double margin_us(const Timing& a, const Timing& b) {
  return std::max({2 * std::hypot(a.noise * a.time_us, b.noise * b.time_us), 0.02 * a.time_us, 0.1});
}

std::vector<ComparedKernel> compare_profiles(const std::vector<Profile>& a, const std::vector<Profile>& b) {
  std::vector<ComparedKernel> kernels;
  if (a.size() == 1 && b.size() == 1) {
    compare_pair(a.data(), b.data(), kernels);
    return kernels;
  }
  for (const Profile& profile : a) compare_pair(&profile, profile_of(b, profile.gpu), kernels);
  for (const Profile& profile : b) {
    if (profile_of(a, profile.gpu) == nullptr) compare_pair(nullptr, &profile, kernels);
  }
  return kernels;
}

std::size_t count_of(const std::vector<ComparedKernel>& kernels, Change change) {
  std::size_t count = 0;
  for (const ComparedKernel& kernel : kernels)
    count += static_cast<std::size_t>(std::ranges::count(kernel.sizes, change, &ComparedSize::change));
  return count;
}

}  // namespace autotune
