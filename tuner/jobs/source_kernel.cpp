#include "jobs/source_kernel.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/architectures.hpp"
#include "engine/code_checks.hpp"
#include "engine/config_space.hpp"
#include "engine/untimed_trials.hpp"
#include "jobs/spec_validation.hpp"
#include "jobs/struct_layout.hpp"
#include "spec/open_fields.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {

namespace {

/// Tightens `limits` so that they also cover `kernel`, which is the same kernel on another architecture.
void narrow_limits(KernelInfo& limits, const KernelInfo& kernel) {
  Resources& resources = limits.resources;
  const Dims& cluster = kernel.resources.cluster;
  resources.max_threads = std::min(resources.max_threads, kernel.resources.max_threads);
  resources.cluster = {std::lcm(resources.cluster.x, cluster.x), std::lcm(resources.cluster.y, cluster.y),
                       std::lcm(resources.cluster.z, cluster.z)};
  limits.syncs_grid = limits.syncs_grid || kernel.syncs_grid;
}

}  // namespace

SourceKernel::SourceKernel(Spec spec, Compilers& compilers)
    : spec_(with_allowed_baseline(std::move(spec))),
      compilers_(compilers),
      unit_(spec_, compilers.toolkit, compilers.installation.headers()) {
  check_named_values(spec_, unit_.sources());
}

SourceProvider& SourceKernel::provider(const Gpu& gpu) {
  return providers_
      .try_emplace(gpu.model.compute_capability, unit_, spec_.baseline, compilers_.pool,
                   unit_.target(gpu.model))
      .first->second;
}

void SourceKernel::prefetch(const Gpu& gpu, const Values& size, const Budget& budget) {
  constexpr std::size_t most_compiles = 64;
  SourceProvider& compiler = provider(gpu);
  compiler.prefetch(spec_.baseline);
  const SpecFormulas spec_formulas(spec_, gpu.model.sm_count);
  Space space = space_of(spec_, spec_formulas, gpu, size, nullptr);
  if (std::ranges::none_of(space.parameters, [](const Parameter& parameter) {
        return parameter.needs_compile() && parameter.values.size() > 1;
      }))
    return;
  const bool may_try_all = budget.configs == 0 || unit_.prefers_batches();
  compiler.prefetch_space(may_try_all ? list_if_small(spec_, space, most_compiles)
                                      : std::vector<KernelConfig>());
}

const KernelInfo& SourceKernel::baseline_function(const Gpu& gpu) {
  const Compiled& compiled = provider(gpu).function(spec_.baseline);
  unit_.require(compiled, spec_.baseline);
  return compiled.kernel;
}

Spec SourceKernel::resolve(const Gpu& gpu) {
  const KernelInfo& kernel = baseline_function(gpu);
  Spec spec = spec_;
  // The placeholder of an open field would fail the checks, and such a spec is never launched.
  if (spec.open_fields.empty()) {
    check_arguments(spec, kernel);
    if (needs_compiler_layout(spec))
      spec = with_struct_layout(
          spec, kernel, unit_.parameter_fields(compilers_.pool, spec.baseline, unit_.target(gpu.model)));
  }
  spec = with_kernel_limits(with_symbol_counts(spec, kernel, unit_.sources()), kernel);
  check_alternatives(spec, unit_, provider(gpu));
  unit_.require_tunable_macros(unit_.target(gpu.model));
  check_macros(spec, unit_.sources(), provider(gpu));
  return spec;
}

std::vector<Gpu> SourceKernel::gpus_for_limits(const std::optional<Gpu>& gpu) const {
  if (!unit_.flags().architectures.are_named()) {
    if (gpu) return {*gpu};
    // sm_90 is the first with clusters, and every supported toolkit has it.
    if (!unit_.sources().mentions("__CUDA_ARCH__")) return {describe_gpu("sm_90")};
  }
  std::vector<Gpu> gpus;
  std::set<std::string> seen;
  for (const DescribedGpu& described : described_gpus()) {
    const int compute_capability = described.gpu.model.compute_capability;
    if (compute_capability == 101 && compilers_.toolkit.major() >= 13) continue;  // CUDA 13 calls it sm_110.
    const auto target = unit_.find_target(compute_capability);
    if (target && seen.insert(target->ptx).second) gpus.push_back(described.gpu);
  }
  // A GPU that is present may be newer than any that is described.
  if (const auto target = gpu ? unit_.find_target(gpu->model.compute_capability) : std::nullopt;
      gpu && target && !seen.contains(target->ptx))
    gpus.push_back(*gpu);
  return gpus;
}

Spec SourceKernel::resolve_launch(const std::optional<Gpu>& gpu) {
  require_launch_filled(spec_);
  if (!may_have_limits(unit_.sources())) return spec_;
  const std::vector<Gpu> gpus = gpus_for_limits(gpu);
  for (const Gpu& each : gpus) provider(each).prefetch(spec_.baseline);

  // A failed compile is skipped if the architectures are only a guess, since the program cannot be built for
  // that one. It is also skipped for a GPU that would compile the PTX at run time, which fails no build.
  const bool are_named = unit_.flags().architectures.are_named();
  std::optional<KernelInfo> limits;
  for (const Gpu& each : gpus) {
    const bool may_fail = !are_named || unit_.target(each.model).is_jit;
    if (may_fail && !provider(each).function(spec_.baseline).ok()) continue;
    const KernelInfo& kernel = baseline_function(each);
    if (are_named && spec_.baseline_block_given &&
        std::cmp_greater(spec_.baseline.block.volume(), kernel.resources.max_threads)) {
      throw BadInput(
          "the baseline of {} ({}) cannot be launched on {}, where its launch bounds allow {} threads; "
          "name a smaller \"baseline\"",
          spec_.name, to_string(spec_.baseline), each.architecture(), kernel.resources.max_threads);
    }
    if (!limits) limits = kernel;
    narrow_limits(*limits, kernel);
  }
  if (!limits && !gpus.empty()) (void)baseline_function(gpus.back());  // It throws the compiler's error.
  return limits ? with_kernel_limits(spec_, *limits) : spec_;
}

void SourceKernel::require_trusted_baseline(const Stored& stored, const Gpu& gpu) {
  if (!stored.fresh.empty()) return;
  // A guess that tuning has confirmed is the program's launch from then on, so an edit stops no build.
  const auto is_of_this_spec = [&](const Stale& stale) {
    const BuildFingerprint& build = stale.stored.profile.build;
    return build.spec == hash(spec_.signature) && build.files.contains(unit_.sources().files().front().name);
  };
  if (spec_.baseline_is_guess && std::ranges::none_of(stored.stale, is_of_this_spec)) {
    throw BadInput(
        "the baseline of {} ({}) is a guess, and the kernel's result may depend on its block.\nTune it "
        "first, or give the block that the program uses in the spec, as in \"baseline\": {{\"block_x\": "
        "{}}}.",
        spec_.name, to_string(spec_.baseline), spec_.baseline.block.x);
  }
  if (spec_.baseline_block_given || spec_.rule.block_is_compiled || !spec_.open_fields.empty()) return;
  std::optional<Spec> resolved;
  try {
    if (baseline_function(gpu).blocks.freedom == BlockFreedom::any) return;
    resolved = resolve(gpu);
  } catch (const BadInput&) {
    return;  // The header does not depend on such a fault, and tuning will report it.
  }
  LaunchPlanner planner(*resolved, provider(gpu), gpu, nullptr);
  check_baseline_block(planner, resolved->sizes.front());
}

std::set<std::string> SourceKernel::block_macros(const Gpu& gpu) {
  std::set<std::string> names;
  if (!unit_.find_target(gpu.model.compute_capability)) return names;
  for (std::size_t i = 0; i < spec_.params.size(); ++i) {
    const Parameter& macro = spec_.params[i];
    const auto limits_block = [&](const std::string& condition) {
      return mentions(condition, macro.name) &&
             std::ranges::any_of(block_names, [&](const char* side) { return mentions(condition, side); });
    };
    if (macro.kind != Parameter::Kind::macro || !macro.cpp_names.empty() ||
        std::ranges::any_of(spec_.rule.where, limits_block))
      continue;
    const BlockAnalysis& usual = provider(gpu).function(spec_.baseline).kernel.blocks;
    const auto changes_tie = [&](std::int64_t value) {
      KernelConfig config = spec_.baseline;
      config.params[i] = macro.with(value);
      const Compiled& other = provider(gpu).function(config);
      return other.ok() && (other.kernel.blocks.tied_sides != usual.tied_sides ||
                            other.kernel.blocks.longest_sides != usual.longest_sides);
    };
    const auto [least, greatest] = std::ranges::minmax(macro.values);
    if (usual.freedom != BlockFreedom::any && (changes_tie(least) || changes_tie(greatest)))
      names.insert(macro.name);
  }
  return names;
}

Gpu SourceKernel::gpu_with_code(const Gpu& usual) const {
  if (unit_.find_target(usual.model.compute_capability)) return usual;
  const std::vector<Gpu> gpus = gpus_for_limits({});
  return gpus.empty() ? usual : gpus.back();
}

LinkedSources SourceKernel::linked_sources(const GpuModel& gpu) const {
  const auto target = unit_.find_target(gpu.compute_capability);
  if (!unit_.may_link() || !target) return {};
  const auto [place, is_new] = linked_.try_emplace(gpu.compute_capability);
  if (is_new) place->second = unit_.compile(compilers_.pool, spec_.baseline, *target).get().linked;
  return place->second;
}

std::vector<std::string> SourceKernel::build_files() const {
  std::vector<std::string> files = spec_.link;
  const auto add = [&](const std::vector<std::string>& more) {
    files.insert(files.end(), more.begin(), more.end());
  };
  add(spec_.options.read_from);
  for (const auto& [source, options] : spec_.options.other_sources) {
    files.push_back(source);
    add(options.read_from);
  }
  for (const auto& [compute_capability, linked] : linked_) add(linked.paths);
  return files;
}

KernelProfile SourceKernel::untuned_profile(const Spec& resolved, const GpuModel& gpu) const {
  KernelProfile profile{unit_.fingerprint(gpu, linked_sources(gpu)), resolved.rule, {resolved.baseline}};
  profile.takes_bounds = unit_.takes_bounds();
  return profile;
}

}  // namespace autotune
