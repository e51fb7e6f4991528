#include "interop/t1_import.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "compile/sources.hpp"
#include "engine/config_space.hpp"
#include "engine/config_walk.hpp"
#include "spec/spec_file.hpp"
#include "support/files.hpp"

namespace autotune {
namespace {

/// Looks for the source beside the description, and then in the other places where Kernel Tuner looks.
fs::path find_source(const fs::path& file, const std::string& name) {
  const fs::path beside = fs::absolute(file).parent_path();
  for (const fs::path& folder : {beside, beside / "..", fs::current_path()}) {
    if (is_file(folder / name)) return folder / name;
  }
  return beside / name;
}

/// The spec reader requires the source to exist, and the kernel's may not yet, so an empty file stands in.
std::vector<Spec> parse_draft(Json spec, const fs::path& file, bool with_baseline) {
  const TemporaryFolder folder;
  replace_file(folder.path() / "source.cu", "");
  spec["source"] = "source.cu";
  if (!with_baseline) spec.erase("baseline");
  return parse_spec(spec, folder.path(), fmt::format("the spec made from {}", file.string()));
}

/// Counts the configs of all variants, and drops the variants that the conditions leave empty.
std::optional<std::uint64_t> count_configs(Json& spec, std::vector<Spec>& variants) {
  std::uint64_t total = 0;
  for (auto variant = variants.begin(); variant != variants.end();) {
    const std::uint64_t before = total;
    if (!for_each_config(*variant, [&](const Point&) { ++total; })) return std::nullopt;
    if (total > before) {
      ++variant;
      continue;
    }
    if (spec.contains("variants")) spec["variants"].erase(variant->name.substr(variant->name.find('.') + 1));
    variant = variants.erase(variant);
  }
  return total;
}

/// If the defaults are not a config of every variant, the baseline becomes the config that is nearest them.
void settle_defaults(T1Import& result, const std::vector<Spec>& variants) {
  Json& baseline = result.spec["baseline"];
  const Spec& first = variants.front();
  std::deque<SpecFormulas> all_formulas;
  for (const Spec& variant : variants) all_formulas.emplace_back(variant, 1);
  const auto suits_all = [&](const Point& point) {
    return std::ranges::all_of(all_formulas, [&](const SpecFormulas& spec_formulas) {
      return spec_formulas.violated(config_of(first, point), first.sizes.front()).empty();
    });
  };
  const Gpu gpu;
  const Space space = space_of(first, all_formulas.front(), gpu, first.sizes.front(), nullptr);
  Point wanted;
  for (const Parameter& parameter : space.parameters)
    wanted.push_back(baseline.value(parameter.name, parameter.values.front()));
  if (space.contains(wanted) && suits_all(wanted)) return;

  Point nearest;
  int fewest = INT32_MAX;
  for_each_config(first, [&](const Point& point) {
    const int changes =
        std::inner_product(point.begin(), point.end(), wanted.begin(), 0, std::plus(), std::not_equal_to());
    if (changes >= fewest || !suits_all(point)) return;
    nearest = point;
    fewest = changes;
  });
  if (nearest.empty()) {
    result.lost.emplace_back(
        "Default: no config was found that meets the conditions in every variant; set \"baseline\", "
        "with a spec for each variant if need be");
    return;
  }
  Values changed;
  for (std::size_t k = 0; k < nearest.size(); ++k) {
    if (nearest[k] == wanted[k]) continue;
    baseline[space.parameters[k].name] = nearest[k];
    changed.push_back({space.parameters[k].name, nearest[k]});
  }
  result.lost.push_back(
      fmt::format("Default: the defaults are not in the space, so the baseline has {}", to_string(changed)));
}

}  // namespace

T1Import import_t1(const Json& description, const fs::path& file, const fs::path& spec_folder,
                   const std::string& name) {
  const Field root(description, file.string());
  const Field kernel = root.at("KernelSpecification");
  const fs::path source = find_source(file, kernel.at("KernelFile").text());
  std::optional<Sources> sources;
  SourceMentions mentions;
  if (is_file(source)) {
    CompileOptions options;
    if (const auto flags = kernel.find("CompilerOptions"); flags && !flags->json().is_null())
      options.flags = kernel.texts("CompilerOptions");
    std::erase(options.flags, "");
    sources.emplace(source, kernel.blame([&] { return Flags(options); }), std::vector<std::string>());
    mentions = [&](std::string_view token) { return sources->mentions(token); };
  }

  T1Import result{spec_from_t1(root, mentions)};
  if (!name.empty()) {
    Json named{{"name", name}};
    named.update(result.spec);
    result.spec = named;
  }
  std::error_code ignored;
  const fs::path relative = fs::proximate(source, fs::absolute(spec_folder), ignored);
  result.spec["source"] = (relative.empty() ? source : relative).string();

  std::vector<Spec> variants = parse_draft(result.spec, file, false);
  if (!sources) {
    result.lost.push_back(
        fmt::format("KernelFile: there is no {}; put it there and import again, to learn which "
                    "parameters are macros",
                    source.lexically_normal().string()));
  }
  for (const std::string& macro : sources ? variants.front().rule.macros : std::vector<std::string>()) {
    for (const MacroDefinition& definition : sources->definitions_of(macro)) {
      if (!definition.is_conditional)
        result.lost.push_back(fmt::format("{0}: put `#ifndef {0}` around {1}", macro, definition.place));
    }
  }
  try {
    result.configs = count_configs(result.spec, variants);
    if (!variants.empty()) settle_defaults(result, variants);
  } catch (const BadInput& error) {
    result.lost.push_back(fmt::format("Conditions: one fails {}; mend it before tuning", error.what()));
  }
  if (variants.empty())
    root.at("ConfigurationSpace").fail("no config meets all of its Conditions; loosen them");
  (void)parse_draft(result.spec, file, true);
  return result;
}

}  // namespace autotune
