// Decides which stored entries still hold for a spec and its source.
#include <algorithm>

#include "engine/config_space.hpp"
#include "engine/spec_formulas.hpp"
#include "jobs/source_kernel.hpp"

namespace autotune {
namespace {

/// People take a value out of a spec when it turns out to be wrong, so it must not go on being served.
std::vector<std::string> withdrawn_winners(const Spec& spec, const KernelProfile& entry) {
  std::vector<std::string> reasons;
  for (const SizeResult& result : entry.sizes) {
    for (const Winner& winner : result.winners) {
      if (is_listed(spec, winner.config)) continue;
      reasons.push_back(fmt::format("the spec no longer lists the winner at {} ({})", to_string(result.size),
                                    to_string(winner.config)));
    }
  }
  return reasons;
}

/// A condition on a size that is no axis is not in the stored rule, so no lookup would check it.
std::vector<std::string> forbidden_winners(const Spec& spec, const StoredProfile& stored) {
  std::vector<std::string> reasons;
  if (spec.where == spec.rule.where) return reasons;
  const SpecFormulas spec_formulas(spec, stored.gpu.sm_count);
  for (const SizeResult& result : stored.profile.sizes) {
    Values size = spec.sizes.front();  // for a variable that is newer than the result
    for (NamedValue& each : size) each.value = value_of(result.size, each.name).value_or(each.value);
    for (const Winner& winner : result.winners) {
      const std::string failure = spec_formulas.place(winner.config, size, winner.blocks_per_sm).failure;
      if (failure.empty()) continue;
      reasons.push_back(fmt::format("{} for the winner at {} ({})", failure, to_string(result.size),
                                    to_string(winner.config)));
    }
  }
  return reasons;
}

/// Applies the spec's present limit on shared memory, which no fingerprint covers. Returns a reason for each
/// winner that exceeds it at its own size, and caps what the others may ask for at any size.
std::vector<std::string> apply_shared_limit(const Spec& spec, StoredProfile& stored,
                                            const std::function<KernelInfo(const KernelConfig&)>& compile) {
  const CompiledRule rule(stored.profile.rule);
  const int sm_count = stored.gpu.sm_count;
  const auto dynamic_bytes = [&](const KernelConfig& config, int blocks_per_sm, const Values& size) {
    detail::Variables variables = variables_of(config);
    variables[detail::slot::sm_count] = sm_count;
    std::ranges::copy(spec.rule.axis_values(size), variables.begin() + detail::slot::axes);
    return detail::shape_of(rule.view(), variables, std::int64_t{config.waves} * blocks_per_sm * sm_count)
        .shared_bytes;
  };
  const bool is_given = spec.max_shared_bytes > 0;
  std::vector<std::string> reasons;
  for (SizeResult& result : stored.profile.sizes) {
    const std::int64_t of_baseline = dynamic_bytes(spec.baseline, 0, result.size);
    const std::int64_t allowed =
        std::max<std::int64_t>(is_given ? spec.max_shared_bytes : shared_bytes_without_opt_in, of_baseline);
    for (Winner& winner : result.winners) {
      const std::int64_t needed = dynamic_bytes(winner.config, winner.blocks_per_sm, result.size);
      if (is_given) winner.max_shared_bytes = std::min(winner.max_shared_bytes, std::max(allowed, needed));
      if (needed <= allowed) continue;
      // Tuning counts static shared memory too (see shared_allowance), and only a compile tells that.
      const std::int64_t fixed = compile(spec.baseline).resources.static_shared_bytes;
      if (is_given ? needed + compile(winner.config).resources.static_shared_bytes <= allowed + fixed
                   : of_baseline + fixed > shared_bytes_without_opt_in)
        continue;
      reasons.push_back(fmt::format(
          "the winner at {} ({}) needs {} bytes of shared memory, and \"max_shared_bytes\" now allows {}",
          to_string(result.size), to_string(winner.config), needed, allowed));
    }
  }
  return reasons;
}

}  // namespace

SourceKernel::Stored SourceKernel::stored(const Spec& resolved, const ProfileFolder& own,
                                          const ProfileFolder& installed) const {
  // Another kernel may have a built-in's name. The built-in's entry is then ignored, not reported as stale.
  std::error_code missing;
  const bool is_built_in =
      fs::equivalent(fs::path(resolved.source).parent_path(), compilers_.installation.kernels(), missing);
  Stored result;
  for (const ProfileFolder* folder : {&own, &installed}) {
    for (StoredProfile& stored : folder->entries(resolved.name)) {
      const auto same_gpu = [&](const Stale& other) { return other.stored.gpu == stored.gpu; };
      if (std::ranges::count(result.fresh, stored.gpu, &StoredProfile::gpu) > 0) continue;
      std::vector<std::string> reasons = differences(stored.profile, untuned_profile(resolved, stored.gpu));
      const bool is_this_build = reasons.empty();
      if (reasons.empty()) reasons = withdrawn_winners(resolved, stored.profile);
      if (reasons.empty()) reasons = forbidden_winners(resolved, stored);
      if (reasons.empty()) {
        reasons = apply_shared_limit(resolved, stored, [&](const KernelConfig& config) {
          return unit_.compile(compilers_.pool, config, unit_.target(stored.gpu)).get().kernel;
        });
      }
      if (reasons.empty()) {
        std::erase_if(result.stale, same_gpu);
        result.fresh.push_back(std::move(stored));
        continue;
      }
      if (!is_built_in && (folder != &own || stored.profile.is_built_in(resolved.name))) continue;
      // Report one stale build for each GPU: the spec's own if it is there, or else the latest.
      if (is_this_build && folder == &own) std::erase_if(result.stale, same_gpu);
      if (std::ranges::none_of(result.stale, same_gpu))
        result.stale.push_back({std::move(stored), std::move(reasons)});
    }
  }
  result.for_lookups = result.fresh;
  for (const Stale& stale : result.stale) {
    if (!result.fresh.empty())
      result.for_lookups.push_back({stale.stored.gpu, untuned_profile(resolved, stale.stored.gpu)});
  }
  return result;
}

}  // namespace autotune
