#include "profile/profile_json.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "profile/amounts.hpp"
#include "profile/profile_format1.hpp"
#include "profile/timestamp.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

Json timing_json(const Timing& timing) {
  return {{"time_us", rounded(timing.time_us, 3)}, {"noise", rounded(timing.noise, 4)}};
}

Json fallback_json(const Fallback& fallback) {
  Json json = json_of(fallback.config);
  json["blocks_per_sm"] = fallback.blocks_per_sm;
  return json;
}

Json rule_json(const LaunchRule& rule) {
  Json json{{"axes", rule.axes}, {rule.counts_threads ? "threads" : "grid", rule.extent}};
  if (!rule.params.empty()) json["params"] = rule.params;
  if (!rule.launch_params.empty()) json["launch_params"] = rule.launch_params;
  if (!rule.macros.empty()) json["macros"] = rule.macros;
  if (rule.block_is_compiled) json["block_is_compiled"] = true;
  if (rule.shared_bytes != "0") json["shared_bytes"] = rule.shared_bytes;
  if (!rule.where.empty()) json["where"] = rule.where;
  Json::object_t limits;
  limits.reserve(rule.limits.size());
  for (const LaunchRule::Limit& limit : rule.limits)
    limits.emplace_back(limit.argument, Json{{"type", info(limit.element).name}, {"value", limit.value}});
  if (!limits.empty()) json["limits"] = std::move(limits);
  if (rule.max_grid > 0) json["max_grid"] = rule.max_grid;
  if (rule.cluster != Dims{}) json["cluster"] = json_of(rule.cluster);
  if (rule.cooperative) json["cooperative"] = true;
  return json;
}

Json size_json(const SizeResult& result) {
  Json winners = Json::array();
  for (const Winner& winner : result.winners) {
    Json json = fallback_json({winner.config, winner.blocks_per_sm});
    json["max_shared_bytes"] = winner.max_shared_bytes;
    json["default_shared_bytes"] = winner.default_shared_bytes;
    json.update(timing_json(winner.timing));
    if (winner.other_cache_speedup > 0) json["other_cache_speedup"] = rounded(winner.other_cache_speedup, 3);
    json["portable"] = winner.valid_at_other_sizes;
    for (const Values& size : winner.slow_sizes) json["slow_sizes"].push_back(json_of(size));
    if (winner.max_steps > 0) json["max_steps"] = winner.max_steps;
    if (!winner.max_size.empty()) json["max_size"] = json_of(winner.max_size);
    winners.push_back(std::move(json));
  }
  Json measured{
      {"driver", result.driver}, {"timer", result.timer}, {"cache", result.cache}, {"seed", result.seed}};
  if (!result.time.empty()) measured["time"] = result.time;
  return {{"size", json_of(result.size)},
          {"measured", std::move(measured)},
          {"baseline", timing_json(result.baseline)},
          {"winners", winners}};
}

/// With links followed, since ".." after a link leads to the parent of its target.
fs::path real_folder(const fs::path& folder) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(folder, ignored), ignored);
}

Json origin_json(const Origin& origin, const fs::path& folder) {
  Json json = Json::object();
  if (!origin.kernel.empty()) json["kernel"] = origin.kernel;
  if (!origin.built_in.empty()) json["built_in"] = origin.built_in;
  if (origin.is_experiment) json["experiment"] = true;
  if (!origin.project.empty() && !folder.empty())
    json["project"] = fs::path(origin.project).lexically_relative(real_folder(folder)).string();
  if (!origin.source.empty()) json["source"] = origin.source;
  if (!origin.files.empty()) json["files"] = origin.files;
  return json;
}

Origin read_origin(const Field& field, const fs::path& folder) {
  field.allow({"kernel", "built_in", "experiment", "project", "source", "files"});
  const auto relative = [&](std::string path) {
    if (path.starts_with('/')) field.fail("'{:.200}' is an absolute path; tune again", path);
    return path;
  };
  Origin origin;
  if (const auto kernel = field.find("kernel")) origin.kernel = kernel->text();
  if (const auto built_in = field.find("built_in")) origin.built_in = built_in->identifier();
  origin.is_experiment = field.flag("experiment");
  if (const auto project = field.find("project")) {
    const std::string path = relative(project->text());
    // The last "." and its slash go, so that one folder has one spelling.
    if (!folder.empty()) origin.project = (real_folder(folder) / path / ".").lexically_normal().parent_path();
  }
  if (const auto source = field.find("source")) origin.source = relative(source->text());
  if (const auto files = field.find("files")) {
    for (const Field& file : files->members()) origin.files[relative(file.key())] = file.text();
  }
  return origin;
}

std::vector<std::string> read_names(const Field& parent, const std::string& key) {
  std::vector<std::string> names;
  for (const Field& item : parent.items(key)) names.push_back(item.identifier());
  return names;
}

LaunchRule read_rule(const Field& field) {
  field.allow({"axes", "threads", "grid", "params", "macros", "block_is_compiled", "shared_bytes", "where",
               "limits", "max_grid", "cluster", "cooperative", "launch_params"});
  if (field.find("threads") && field.find("grid")) field.fail("keep one of \"threads\" and \"grid\"");
  LaunchRule rule;
  rule.axes = read_names(field, "axes");
  rule.params = read_names(field, "params");
  rule.launch_params = read_names(field, "launch_params");
  for (const std::string& name : rule.launch_params) {
    if (std::ranges::count(rule.params, name) == 0)
      field.at("launch_params").fail("'{}' is not one of the \"params\"; tune again", name);
  }
  rule.macros = read_names(field, "macros");
  rule.block_is_compiled = field.flag("block_is_compiled");
  rule.counts_threads = !field.find("grid");
  rule.extent = field.texts(rule.counts_threads ? "threads" : "grid");
  if (const auto shared_bytes = field.find("shared_bytes")) rule.shared_bytes = shared_bytes->text();
  rule.where = field.texts("where");
  if (const auto limits = field.find("limits")) {
    for (const Field& limit : limits->members()) {
      limit.allow({"type", "value"});
      const std::string type = limit.at("type").text();
      const auto element = parse_element(type);
      if (!element) limit.at("type").fail("unknown type '{}'; {}", type, suggest(type, element_names()));
      rule.limits.push_back({limit.key(), *element, limit.at("value").text()});
    }
  }
  if (const auto max_grid = field.find("max_grid")) rule.max_grid = max_grid->integer(1, detail::max_grid_x);
  if (const auto cluster = field.find("cluster")) rule.cluster = read_dims(*cluster);
  rule.cooperative = field.flag("cooperative");

  if (rule.axes.empty() || rule.axes.size() > detail::max_axes) field.fail("expected one to four \"axes\"");
  if (rule.extent.empty() || rule.extent.size() > 3)
    field.fail("expected one to three \"threads\" or \"grid\"");
  field.blame([&] { const CompiledRule parsed(rule); });
  std::vector<std::string> names = rule.scope();
  std::erase(names, "");
  std::ranges::sort(names);
  if (const auto twin = std::ranges::adjacent_find(names); twin != names.end())
    field.fail("the name '{}' is built in, or used twice among the axes, parameters and macros; tune again",
               *twin);
  return rule;
}

/// Reads the fields that a fallback and a winner share.
Fallback read_config(const Field& field, const LaunchRule& rule) {
  KernelConfig config;
  config.block = read_dims(field.at("block"));
  config.waves = field.at("waves").small_integer(0, max_waves);
  if (const auto carveout = field.find("carveout")) config.carveout = carveout->small_integer(-1, 100);
  if (const auto registers = field.find("max_registers"))
    config.max_registers = registers->small_integer(0, 255);
  config.bounds = read_bounds(field);
  if (config.bounds.forbid(config.block)) field.fail("its block is larger than its bounds allow; tune again");
  for (const auto* names : {&rule.params, &rule.macros}) {
    for (const std::string& name : *names)
      config.params.push_back(read_parameter_value(name, field.at("params").at(name)));
  }
  if (const auto params = field.find("params")) {
    for (const Field& param : params->members()) {
      if (!value_of(config.params, param.key()))
        params->fail("unknown key \"{:.100}\"; the rule has no such parameter, so remove it", param.key());
    }
  }
  return {config, field.at("blocks_per_sm").small_integer(1, 1024)};
}

Fallback read_fallback(const Field& field, const LaunchRule& rule) {
  field.allow({"block", "waves", "params", "carveout", "max_registers", "bounds", "blocks_per_sm"});
  return read_config(field, rule);
}

Timing read_timing(const Field& field) {
  return {read_amount(field.at("time_us")), read_amount(field.at("noise"))};
}

Winner read_winner(const Field& field, const LaunchRule& rule) {
  field.allow({"block", "waves", "params", "carveout", "max_registers", "bounds", "blocks_per_sm",
               "max_shared_bytes", "default_shared_bytes", "time_us", "noise", "other_cache_speedup",
               "portable", "slow_sizes", "max_steps", "max_size"});
  const auto [config, blocks_per_sm] = read_config(field, rule);
  Winner winner{config, blocks_per_sm, field.at("max_shared_bytes").integer(0, INT32_MAX), read_timing(field),
                field.at("portable").boolean()};
  if (const auto bytes = field.find("default_shared_bytes")) {
    winner.default_shared_bytes = bytes->integer(0, shared_bytes_without_opt_in);
  } else if (winner.max_shared_bytes <= shared_bytes_without_opt_in) {
    // Format 1 lacks the key. Its limit is the same number, unless the spec allowed an opt-in.
    winner.default_shared_bytes = winner.max_shared_bytes;
  }
  if (const auto speedup = field.find("other_cache_speedup"))
    winner.other_cache_speedup = read_amount(*speedup);
  for (const Field& size : field.items("slow_sizes")) {
    Values& axes = winner.slow_sizes.emplace_back();
    for (const std::string& axis : rule.axes) axes.push_back({axis, size.at(axis).integer(0)});
  }
  if (const auto steps = field.find("max_steps")) winner.max_steps = steps->integer(1, detail::max_grid_x);
  if (const auto max_size = field.find("max_size")) {
    for (const Field& axis : max_size->members()) {
      if (std::ranges::count(rule.axes, axis.key()) == 0)
        axis.fail("it is not one of the \"axes\"; tune again");
      winner.max_size.push_back({axis.key(), axis.integer(1)});
    }
  }
  return winner;
}

SizeResult read_size_result(const Field& field, const LaunchRule& rule) {
  field.allow({"size", "measured", "baseline", "winners"});
  SizeResult result;
  const Field size = field.at("size");
  if (size.json().size() > detail::max_variables)
    size.fail("it has more than the limit of {} variables", detail::max_variables);
  for (const std::string& axis : rule.axes) result.size.push_back({axis, size.at(axis).integer(0)});
  for (const Field& other : size.members()) {
    if (!value_of(result.size, other.key())) result.size.push_back({other.key(), other.integer()});
  }
  const Field measured = field.at("measured");
  measured.allow({"driver", "timer", "cache", "seed", "time"});
  result.driver = measured.at("driver").text();
  result.timer = measured.at("timer").text();
  result.cache = measured.at("cache").text();
  result.seed = static_cast<std::uint64_t>(measured.at("seed").integer(0));
  result.time = read_timestamp(measured);
  field.at("baseline").allow({"time_us", "noise"});
  result.baseline = read_timing(field.at("baseline"));
  for (const Field& winner : field.at("winners").items()) result.winners.push_back(read_winner(winner, rule));
  return result;
}

}  // namespace

Json json_of(const KernelProfile& entry, const fs::path& folder) {
  const BuildFingerprint& build = entry.build;
  Json json{{"build",
             {{"compiler", build.compiler},
              {"architecture", build.architecture},
              {"flags", build.flags},
              {"files", build.files},
              {"spec", build.spec}}}};
  if (Json origin = origin_json(entry.origin, folder); !origin.empty()) json["origin"] = std::move(origin);
  if (entry.block_freedom) json["block_freedom"] = to_string(*entry.block_freedom);
  if (entry.takes_bounds) json["takes_bounds"] = true;
  json["rule"] = rule_json(entry.rule);
  json["baseline"] = fallback_json(entry.baseline);
  if (entry.tuned_build) json["tuned_build"] = fallback_json(*entry.tuned_build);
  json["sizes"] = Json::array();
  for (const SizeResult& result : entry.sizes) json["sizes"].push_back(size_json(result));
  return json;
}

Json json_of(const Builds& builds, const fs::path& folder) {
  Json json = json_of(builds.front(), folder);
  for (std::size_t i = 1; i < builds.size(); ++i) json["earlier"].push_back(json_of(builds[i], folder));
  return json;
}

// Programs and files of trials hold these ids, so what is hashed for a given entry must never change.
std::string build_id(const KernelProfile& entry) {
  Json rule = rule_json(entry.rule);
  // These two follow from the files and the spec, and are not known before a compile.
  rule.erase("cluster");
  rule.erase("launch_params");
  const Json parts = Json::array({entry.build.files, entry.build.flags, entry.build.spec, rule});
  return hash(parts.dump(-1, ' ', false, Json::error_handler_t::replace));
}

BuildKey key_of(const KernelProfile& entry) {
  return {build_id(entry), entry.build.compiler, entry.build.architecture};
}

KernelProfile read_entry(const Field& field, const fs::path& folder) {
  field.allow({"build", "origin", "block_freedom", "takes_bounds", "rule", "baseline", "tuned_build", "sizes",
               "earlier"});
  KernelProfile entry;
  const Field build = field.at("build");
  build.allow({"compiler", "architecture", "flags", "files", "spec"});
  entry.build = {build.at("compiler").text(),
                 build.at("architecture").text(),
                 build.texts("flags"),
                 {},
                 build.at("spec").text()};
  for (const Field& file : build.at("files").members()) entry.build.files[file.key()] = file.text();
  if (const auto origin = field.find("origin")) {
    entry.origin = read_origin(*origin, folder);
  } else {
    entry.origin.built_in = released_built_in(entry.build);
  }
  if (const auto freedom = field.find("block_freedom")) entry.block_freedom = read_block_freedom(*freedom);
  entry.takes_bounds = field.flag("takes_bounds");
  entry.rule = read_rule(field.at("rule"));
  entry.baseline = read_fallback(field.at("baseline"), entry.rule);
  if (const auto tuned_build = field.find("tuned_build")) {
    entry.tuned_build = read_fallback(*tuned_build, entry.rule);
    if (entry.tuned_build->config.bounds.forbid(entry.baseline.config.block))
      field.fail("its baseline is larger than its bounds allow; tune again");
  }
  for (const Field& size : field.at("sizes").items())
    entry.sizes.push_back(read_size_result(size, entry.rule));

  const auto axes = [&](const SizeResult& result) { return entry.rule.axis_values(result.size); };
  std::ranges::sort(entry.sizes, {}, axes);
  if (const auto twin = std::ranges::adjacent_find(entry.sizes, {}, axes); twin != entry.sizes.end()) {
    field.at("sizes").fail("{} appears twice; keep one", to_string(twin->size));
  }
  return entry;
}

Builds read_builds(const Field& field, const fs::path& folder,
                   const std::function<void(const BadInput&)>& on_damage) {
  Builds builds;
  std::set<BuildKey> keys;
  const auto guarded = [&](const auto& step) {
    try {
      step();
    } catch (const BadInput& error) {
      on_damage(error);
    }
  };
  guarded([&] { builds.push_back(read_entry(field, folder)); });
  if (!field.json().contains("earlier")) return builds;
  if (!builds.empty()) keys.insert(key_of(builds.front()));
  std::vector<Field> earlier;
  guarded([&] { earlier = field.items("earlier"); });
  for (const Field& item : earlier) {
    guarded([&] {
      if (item.find("earlier")) item.fail("only the latest build has \"earlier\" ones; list them all there");
      KernelProfile entry = read_entry(item, folder);
      if (!keys.insert(key_of(entry)).second) item.fail("this build appears twice; keep one");
      builds.push_back(std::move(entry));
    });
  }
  return builds;
}

}  // namespace autotune
