#include <algorithm>

#include <autotune/detail/selector.hpp>

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "engine/spec_formulas.hpp"
#include "output/results_json.hpp"
#include "profile/lookup/build_choice.hpp"
#include "profile/lookup/tables.hpp"
#include "profile/lookup/tuned_bounds.hpp"
#include "profile/profile_json.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

struct Known {
  std::string name;
  LaunchRule rule;
  KernelConfig baseline;
  std::vector<StoredProfile> entries;
  std::vector<std::string> variables;  // that --size may name
};

/// Whether any flag changes the spec or its build.
bool has_overrides(const Options& o) {
  return !(o.arguments.empty() && o.spec_overrides.empty() && o.include_dirs.empty() && o.flags.empty() &&
           o.flags_file.empty() && o.compile_commands.empty());
}

/// Returns what `find` gives a program in the current folder. As for every --kernel, a built-in needs no
/// prefix.
std::vector<StoredProfile> entries_named(const Options& options, Inputs& inputs) {
  KernelQuery query{options.kernel, stated_build(options.build, options.kernel)};
  if (std::error_code gone; fs::exists(fs::current_path(gone), gone))
    query.caller.folders = {fs::current_path()};
  SourceFiles files;
  auto entries = choose_entries(query, inputs.own_profiles(), inputs.installed_profiles(), files);
  if (!entries.empty()) return entries;
  query.name.insert(0, built_in_prefix);
  return choose_entries(query, inputs.own_profiles(), inputs.installed_profiles(), files);
}

/// With only a name, this answers as autotune::find would. With a spec, as its generated header would.
Known find_kernel(const Options& options, Inputs& inputs, const std::optional<Gpu>& gpu) {
  if (options.specs.empty() && options.source.empty() && !options.kernel.empty() && !has_overrides(options)) {
    const std::string& name = options.kernel;
    const std::vector<StoredProfile> entries = limit_to_baseline_block(entries_named(options, inputs));
    if (!entries.empty()) {
      const KernelProfile& first = entries.front().profile;
      return {name, first.rule, stated_baseline(stated_build(options.build, name), entries), entries,
              first.sizes.empty() ? first.rule.axes : names_of(first.sizes.front().size)};
    }
    std::vector<std::string> names = built_in_names(options.installation);
    if (std::ranges::count(names, split(name, '.').front()) == 0) {
      std::ranges::copy(inputs.own_profiles().names(), std::back_inserter(names));
      throw BadInput("no profile has a kernel '{}'; tune it first, pass --spec, or {}", name,
                     suggest(name, names));
    }
  }
  if (!options.build.empty())
    throw BadInput("--build picks among the stored builds of a --kernel; a spec or a source names its own");
  SourceKernel& kernel = inputs.kernel(gpu.value_or(default_gpu()));
  const Spec spec = kernel.resolve_launch(gpu);
  SourceKernel::Stored stored = inputs.stored(kernel, spec);
  kernel.require_trusted_baseline(stored, kernel.gpu_with_code(gpu.value_or(default_gpu())));
  auto& [fresh, stale, for_lookups] = stored;
  for (const SourceKernel::Stale& entry : stale) warn(describe_stale(spec.name, entry));
  std::vector<StoredProfile*> entries;
  entries.reserve(for_lookups.size());
  for (StoredProfile& entry : for_lookups) entries.push_back(&entry);
  (void)settle_bounds(entries, spec.baseline.block.volume(), warn);
  return {spec.name, spec.rule, spec.baseline, for_lookups, names_of(spec.sizes.front())};
}

/// A lookup's own error cannot quote an expression, as its tables hold no text.
Config select_quoting(const detail::DeviceTable& target, const Known& known, const detail::Size& size) try {
  return detail::select(target, size);
} catch (const Error& error) {
  detail::Variables variables = variables_of(known.baseline);
  variables[detail::slot::sm_count] = target.sm_count;
  std::ranges::copy(size, variables.begin() + detail::slot::axes);
  const std::string quoted = quote_failure(known.rule, variables, error.what());
  if (quoted.empty()) throw;
  throw BadInput("{} cannot be launched: {}", known.name, quoted);
}

}  // namespace

int lookup(const Options& options) {
  if (options.sizes.size() != 1)
    throw BadInput("lookup takes one --size, such as --size 16M or --size w=1920,h=1080");
  const Values size = parse_size(options.sizes.front());
  const std::optional<Gpu> gpu = chosen_gpu(options);
  Inputs inputs(options);
  warn_of_missing_profiles(options);
  Known known = find_kernel(options, inputs, gpu);
  for (const std::string& variable : names_of(size)) {
    if (variable.empty() || std::ranges::count(known.variables, variable) > 0) continue;
    throw BadInput("{} has no size named '{}'; {}", known.name, variable, suggest(variable, known.variables));
  }

  const GpuModel model = gpu ? gpu->model : GpuModel{};
  if (detail::switched_on("AUTOTUNE_DISABLE")) known.entries.clear();
  const auto own = std::ranges::find(known.entries, model, &StoredProfile::gpu);
  if (!options.plain && own != known.entries.end())
    known.baseline = own->profile.tuned_build.value_or(Fallback{known.baseline}).config;
  const Tables tables(known.name, known.rule, known.baseline, known.entries,
                      options.plain ? Reach::plain : Reach::any);
  const detail::DeviceTable target = detail::target_for(tables.kernel(), model);
  const Config config = select_quoting(target, known, known.rule.axis_values(size));
  const Launch launch{tables.config_of(*config.detail.choice), config.grid,
                      static_cast<std::int64_t>(config.shared_bytes)};

  if (!gpu) note("There is no GPU, so a program would get the baseline. --gpu names one to ask about.");
  if (options.json) {
    Json json = json_of(launch);
    json.update({{"match", to_string(config.match)}, {"empty", config.empty()}});
    print_json(json);
  } else {
    print(fmt::format("grid {}, {}, {} shared bytes ({}{})\n", to_string(launch.grid),
                      to_string(launch.config), launch.shared_bytes, to_string(config.match),
                      config.empty() ? ", no work" : ""));
  }
  return 0;
}

}  // namespace autotune::cli
