#include <algorithm>

#include "interop/t4_export.hpp"
#include "profile/profile_json.hpp"

namespace autotune {
namespace {

const char* invalidity_of(Status status) {
  switch (status) {
    case Status::ok: return "correct";
    case Status::wrong: return "correctness";
    case Status::timeout: return "timeout";
    case Status::compile_error: return "compile";
    case Status::unlaunchable: return "constraints";
    case Status::fault: break;
  }
  return "runtime";
}

Json measurement(const char* name, Json value, const char* unit = "") {
  return {{"name", name}, {"value", std::move(value)}, {"unit", unit}};
}

/// The samples are not stored, and a median is not one of them, so `runtimes` stays empty.
Json result_of(Json configuration, Status status, double time_us) {
  Json measurements = Json::array();
  if (status == Status::ok) measurements.push_back(measurement("time", time_us / 1000, "ms"));
  return {{"configuration", std::move(configuration)}, {"times", {{"runtimes", Json::array()}}},
          {"invalidity", invalidity_of(status)},       {"correctness", status == Status::ok ? 1 : 0},
          {"measurements", std::move(measurements)},   {"objectives", Json::array({"time"})}};
}

Json document_of(const std::string& kernel, const std::string& device, const Json& origin, Json results) {
  Json metadata{{"timeunit", "milliseconds"}, {"kernel_name", kernel}, {"device_name", device}};
  metadata.update(origin);
  return {{"schema_version", "1.0.0"}, {"metadata", std::move(metadata)}, {"results", std::move(results)}};
}

/// Every result of a document has the same keys, so `has_bounds` is true if any config has bounds.
Json configuration_of(const KernelConfig& config, bool has_bounds) {
  Json configuration{{"block_x", config.block.x},   {"block_y", config.block.y},
                     {"block_z", config.block.z},   {"waves", config.waves},
                     {"carveout", config.carveout}, {"max_registers", config.max_registers}};
  if (has_bounds) {
    configuration.update({{"bounds_max_threads", config.bounds.max_threads},
                          {"bounds_min_blocks", config.bounds.min_blocks},
                          {"spills_to_shared", config.bounds.spills_to_shared ? 1 : 0}});
  }
  configuration.update(json_of(config.params));
  return configuration;
}

}  // namespace

Json t4_results(const StoredTrials& trials) {
  const bool has_bounds = std::ranges::any_of(
      trials.report.trials, [](const Trial& trial) { return trial.launch.config.bounds.are_set(); });
  Json results = Json::array();
  for (const Trial& trial : trials.report.trials) {
    if (trial.status == Status::ok && !trial.timing) continue;
    Json& result = results.emplace_back(
        result_of(configuration_of(trial.launch.config, has_bounds), trial.status, trial.time_us()));
    if (trial.status != Status::ok) {
      result["reason"] = trial.reason;
      continue;
    }
    Json& measurements = result["measurements"];
    measurements.push_back(measurement("noise", trial.timing->noise));
    measurements.push_back(measurement("registers", trial.resources.registers));
    measurements.push_back(measurement("occupancy", trial.occupancy.fraction));
  }
  Json size = Json::object();
  size.update(json_of(trials.report.size));
  const Json origin{{"problem_size", size},
                    {"driver", trials.driver},
                    {"timer", trials.timer},
                    {"cache", trials.cache},
                    {"verified", true}};
  return document_of(trials.kernel, trials.gpu.name, origin, std::move(results));
}

Json t4_results(const ImportedTrials& trials) {
  const RecordedSpace& space = trials.space;
  Json results = Json::array();
  for (const auto& [point, record] : space.records) {
    Json configuration = Json::object();
    for (std::size_t k = 0; k < point.size(); ++k)
      configuration[space.parameters[k].name] =
          parse_json(space.parameters[k].values.at(point[k]), trials.source);
    results.emplace_back(result_of(std::move(configuration), record.status, record.time_us))["verified"] =
        false;
  }
  Json origin{{"imported_from", trials.source}, {"verified", false}};
  if (!space.problem_size.empty()) origin["problem_size"] = parse_json(space.problem_size, trials.source);
  return document_of(space.kernel, space.device, origin, std::move(results));
}

}  // namespace autotune
