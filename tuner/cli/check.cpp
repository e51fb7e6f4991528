#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "core/architectures.hpp"
#include "profile/profile_json.hpp"

namespace autotune::cli {

int check(const Options& options) {
  Options or_built_ins = options;
  or_built_ins.all =
      options.all || (options.kernel.empty() && options.source.empty() && options.specs.empty());
  const std::optional<Gpu> only =
      options.gpu.empty() ? std::nullopt : std::optional(describe_gpu(options.gpu));
  const auto is_asked = [&](const GpuModel& gpu) { return !only || is_described_by(gpu, *only); };

  Inputs inputs(or_built_ins);
  Json::array_t rows;
  std::string text;
  bool all_fresh = true;
  for (SourceKernel& kernel : inputs.kernels(default_gpu())) {
    const Spec spec = kernel.resolve_launch(only);
    const std::string& name = spec.name;
    const std::string id =
        build_id(kernel.untuned_profile(spec, kernel.gpu_with_code(only.value_or(default_gpu())).model));
    const auto add = [&](const char* status, const Json& gpu, const std::vector<std::string>& reasons,
                         const std::string& line) {
      rows.push_back(
          {{"kernel", name}, {"gpu", gpu}, {"status", status}, {"reasons", reasons}, {"build_id", id}});
      text += line + '\n';
      all_fresh = all_fresh && reasons.empty();
    };
    const std::size_t before = rows.size();
    const auto [fresh, stale, for_lookups] = inputs.stored(kernel, spec);
    for (const StoredProfile& entry : fresh) {
      if (is_asked(entry.gpu))
        add("fresh", json_of(entry.gpu), {}, fmt::format("{} on {} is fresh", name, entry.gpu.name));
    }
    for (const SourceKernel::Stale& entry : stale) {
      if (is_asked(entry.stored.gpu))
        add("stale", json_of(entry.stored.gpu), entry.reasons, describe_stale(name, entry));
    }
    if (rows.size() > before) continue;
    add("missing", nullptr, {"there is no profile"},
        fmt::format("{} has no profile{}; tune it", name, only ? " for " + only->model.name : ""));
  }
  inputs.require_undamaged();
  if (options.json) {
    print_json({{"fresh", all_fresh}, {"entries", std::move(rows)}});
  } else {
    print(text);
  }
  return all_fresh ? 0 : Refusal::exit_status;
}

}  // namespace autotune::cli
