#include "profile/profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

namespace autotune {

bool same_build(const LaunchRule& rule, const KernelConfig& a, const KernelConfig& b) {
  return a.max_registers == b.max_registers && a.bounds == b.bounds &&
         std::ranges::all_of(rule.macros, [&](const std::string& macro) {
           return value_of(a.params, macro) == value_of(b.params, macro);
         });
}

bool same_function(const LaunchRule& rule, const KernelConfig& a, const KernelConfig& b) {
  const auto agree = [&](const NamedValue& x, const NamedValue& y) {
    return x == y || std::ranges::count(rule.launch_params, x.name) > 0;
  };
  return a.max_registers == b.max_registers && a.bounds == b.bounds &&
         std::ranges::equal(a.params, b.params, agree) && (!rule.block_is_compiled || a.block == b.block);
}

std::vector<std::string> differences(const KernelProfile& stored, const KernelProfile& current) {
  std::vector<std::string> reasons;
  const BuildFingerprint& then = stored.build;
  const BuildFingerprint& now = current.build;
  for (const auto& [file, hash] : now.files) {
    const auto found = then.files.find(file);
    if (found == then.files.end()) reasons.push_back(file + " is new");
    if (found != then.files.end() && found->second != hash) reasons.push_back(file + " changed");
  }
  for (const auto& [file, hash] : then.files) {
    if (!now.files.contains(file)) reasons.push_back(file + " is no longer included");
  }
  if (then.flags != now.flags) {
    reasons.push_back(fmt::format("the flags were [{}] and are [{}]", fmt::join(then.flags, " "),
                                  fmt::join(now.flags, " ")));
  }
  if (then.compiler != now.compiler)
    reasons.push_back(fmt::format("the compiler was {} and is {}", then.compiler, now.compiler));
  if (then.architecture != now.architecture) {
    reasons.push_back(fmt::format("the architecture was {} and is {}", then.architecture, now.architecture));
  }
  if (then.spec != now.spec) reasons.emplace_back("the spec's kernel, arguments, checks or baseline changed");

  // The cluster and the launch parameters follow from the files and the spec, which are compared above.
  LaunchRule rule = current.rule;
  rule.cluster = stored.rule.cluster;
  rule.launch_params = stored.rule.launch_params;
  if (stored.rule != rule)
    reasons.emplace_back("the spec's grid, shared memory, parameters or conditions changed");
  return reasons;
}

std::string KernelProfile::time() const {
  return sizes.empty() ? std::string() : std::ranges::max_element(sizes, {}, &SizeResult::time)->time;
}

bool KernelProfile::is_built_in(const std::string& name) const {
  return !origin.built_in.empty() && name.substr(0, name.find('.')) == origin.built_in;
}

void merge(KernelProfile& entry, const KernelProfile& fresh) {
  remove_winners(entry, fresh.failed);
  KernelProfile old = std::exchange(entry, fresh);
  if (!old.sizes.empty() && !old.origin.is_experiment) entry.origin.is_experiment = false;

  const auto axes = [&](const SizeResult& result) { return entry.rule.axis_values(result.size); };
  std::set<detail::Size> measured;
  for (const SizeResult& result : fresh.sizes) measured.insert(axes(result));
  for (SizeResult& result : old.sizes) {
    if (!measured.contains(axes(result))) entry.sizes.push_back(std::move(result));
  }
  // A run of all sizes settles the tuned build. A run of only some keeps the old one unless it found a new
  // one.
  if (!entry.tuned_build && (fresh.is_build_undecided || entry.sizes.size() > fresh.sizes.size()))
    entry.tuned_build = old.tuned_build;
  std::ranges::sort(entry.sizes, {}, axes);
}

void remove_winners(KernelProfile& entry, const std::vector<KernelConfig>& failed) {
  std::set<std::string> spellings;
  for (const KernelConfig& config : failed) spellings.insert(to_string(config));
  for (SizeResult& result : entry.sizes) {
    std::erase_if(result.winners,
                  [&](const Winner& winner) { return spellings.contains(to_string(winner.config)); });
  }
}

Builds::iterator find_build(Builds& builds, const KernelProfile& wanted) {
  return std::ranges::find_if(builds, [&](const KernelProfile& entry) {
    return entry.build == wanted.build && differences(entry, wanted).empty();
  });
}

const KernelProfile& main_build(const Builds& builds) {
  return *std::ranges::min_element(builds, {},
                                   [](const KernelProfile& entry) { return entry.origin.is_experiment; });
}

}  // namespace autotune
