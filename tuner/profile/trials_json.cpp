#include "profile/trials_json.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "profile/amounts.hpp"
#include "profile/counters_json.hpp"
#include "profile/profile_json.hpp"

namespace autotune {
namespace {

std::string one_line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

template <class Rows, class ToJson>
std::string with_trials(const Json& head, const Rows& rows, ToJson to_json) {
  std::string text = one_line(head);
  text.back() = ',';
  text += "\n\"trials\":[";
  for (const auto& row : rows) {
    text += text.back() == '[' ? "\n" : ",\n";
    text += one_line(to_json(row));
  }
  return text += "\n]}\n";
}

/// This replaces Field::items, whose limit a large space exceeds.
template <class Read>
void for_each_trial(const Field& root, Read read) {
  const Field trials = root.at("trials");
  if (!trials.json().is_array() || trials.json().empty())
    trials.fail("expected a list of at least one trial");
  std::size_t index = 0;
  for (const Json& trial : trials.json())
    trials.blame([&] { read(Field(trial, fmt::format("item {}", index++))); });
}

Json stored_json(const Trial& trial) {
  Json json = json_of(trial.launch.config);
  json["grid"] = json_of(trial.launch.grid);
  json["shared_bytes"] = trial.launch.shared_bytes;
  json["status"] = to_string(trial.status);
  if (!trial.reason.empty()) json["reason"] = trial.reason;
  if (trial.timing) {
    json["time_us"] = trial.timing->time_us;
    json["noise"] = trial.timing->noise;
  }
  if (trial.other_cache_speedup > 0) json["other_cache_speedup"] = trial.other_cache_speedup;
  json["registers"] = trial.resources.registers;
  json["static_shared_bytes"] = trial.resources.static_shared_bytes;
  json["local_bytes"] = trial.resources.local_bytes;
  json["barriers"] = trial.resources.barriers;
  json["max_threads"] = trial.resources.max_threads;
  if (trial.resources.cluster != Dims{}) json["cluster"] = json_of(trial.resources.cluster);
  json["blocks_per_sm"] = trial.occupancy.blocks_per_sm;
  json["occupancy"] = trial.occupancy.fraction;
  json["limiter"] = trial.occupancy.limiter;
  return json;
}

Values read_values(const Field& field) {
  Values values;
  for (const Field& member : field.members()) values.push_back({member.key(), member.integer()});
  return values;
}

Status read_status(const Field& field) {
  const auto* const name = std::ranges::find(status_names, field.text());
  if (name == status_names.end()) field.fail("expected one of {}", fmt::join(status_names, ", "));
  return static_cast<Status>(name - status_names.begin());
}

std::string optional_text(const Field& parent, const std::string& key) {
  const auto field = parent.find(key);
  return field ? field->text() : std::string();
}

Trial read_trial(const Field& field) {
  Trial trial;
  KernelConfig& config = trial.launch.config;
  config.block = read_any_dims(field.at("block"));
  config.waves = field.at("waves").small_integer(0, max_waves);
  for (const Field& param : field.at("params").members())
    config.params.push_back(read_parameter_value(param.key(), param));
  if (const auto carveout = field.find("carveout")) config.carveout = carveout->small_integer(-1, 100);
  if (const auto limit = field.find("max_registers")) config.max_registers = limit->small_integer(0, 255);
  config.bounds = read_bounds(field);
  trial.launch.grid = read_any_dims(field.at("grid"));
  trial.launch.shared_bytes = field.at("shared_bytes").integer();
  trial.status = read_status(field.at("status"));
  trial.reason = optional_text(field, "reason");
  if (const auto time = field.find("time_us"))
    trial.timing = Timing{read_amount(*time), read_amount(field.at("noise"))};
  if (const auto speedup = field.find("other_cache_speedup"))
    trial.other_cache_speedup = read_amount(*speedup);
  trial.resources = {field.at("registers").small_integer(0, 65536),
                     field.at("static_shared_bytes").integer(0, INT32_MAX),
                     field.at("local_bytes").integer(0),
                     field.at("barriers").small_integer(0, 65536),
                     field.at("max_threads").small_integer(0, INT32_MAX),
                     {}};
  if (const auto cluster = field.find("cluster")) trial.resources.cluster = read_any_dims(*cluster);
  trial.occupancy = {field.at("blocks_per_sm").small_integer(0, 1024),
                     read_amount(field.at("occupancy")),
                     field.at("limiter").text(),
                     {}};
  return trial;
}

SizeReport read_report(const Field& root) {
  SizeReport report;
  report.size = read_values(root.at("size"));
  for_each_trial(root, [&](const Field& trial) { report.trials.push_back(read_trial(trial)); });
  const auto index = [&](const Field& field) {
    return static_cast<std::size_t>(field.integer(0, std::ssize(report.trials) - 1));
  };
  report.baseline = index(root.at("baseline"));
  report.best = index(root.at("best"));
  if (const auto plain = root.find("best_plain")) report.plain = index(*plain);
  if (const auto proved = root.find("best_proved")) report.proved = index(*proved);
  if (const auto bounded = root.find("with_bounds")) report.with_bounds = index(*bounded);
  if (const auto suggested = root.find("occupancy_api")) report.suggested = index(*suggested);
  for (const Field& finalist : root.items("finalists")) report.finalists.push_back(index(finalist));
  report.resumed = static_cast<std::size_t>(root.at("resumed").integer(0));
  report.bytes_moved = read_amount(root.at("bytes_moved"));
  report.copy_gb_per_s = read_amount(root.at("copy_gb_per_s"));
  report.other_cache = optional_text(root, "other_cache");
  report.drift = optional_text(root, "drift");
  report.exact_only = optional_text(root, "exact_only");
  if (const auto freedom = root.find("block_freedom")) report.block_freedom = read_block_freedom(*freedom);
  report.block_freedom_reason = optional_text(root, "block_freedom_reason");
  report.unverifiable = optional_text(root, "unverifiable");
  if (const auto counters = root.find("counters")) {
    if (const auto best = counters->find("best")) report.best_counters = read_counters(*best);
    if (const auto baseline = counters->find("baseline")) report.baseline_counters = read_counters(*baseline);
  }
  return report;
}

RecordedParameter read_parameter(const Field& field) {
  RecordedParameter parameter;
  parameter.name = field.at("name").text();
  const Field values = field.at("values");
  for (const Field& value : values.items())
    parameter.values[value.at("key").integer()] = one_line(value.at("value").json());
  return parameter;
}

}  // namespace

Dims read_any_dims(const Field& field) {
  const std::vector<Field> sides = field.items();
  if (sides.size() != 3) field.fail("expected three numbers");
  const auto side = [&](std::size_t axis) {
    return static_cast<unsigned>(sides[axis].integer(0, UINT32_MAX));
  };
  return {side(0), side(1), side(2)};
}

std::string format_trials(const StoredTrials& stored) {
  const SizeReport& report = stored.report;
  Json head{{"format_version", trials_format_version},
            {"kernel", stored.kernel},
            {"gpu", json_of(stored.gpu)},
            {"size", json_of(report.size)},
            {"measured", {{"driver", stored.driver}, {"timer", stored.timer}, {"cache", stored.cache}}},
            {"baseline", report.baseline},
            {"best", report.best},
            {"finalists", report.finalists},
            {"resumed", report.resumed},
            {"bytes_moved", report.bytes_moved},
            {"copy_gb_per_s", report.copy_gb_per_s}};
  if (const auto& [id, compiler, architecture] = stored.build; !id.empty())
    head["build"] = {{"id", id}, {"compiler", compiler}, {"architecture", architecture}};
  if (report.plain) head["best_plain"] = *report.plain;
  if (report.proved) head["best_proved"] = *report.proved;
  if (report.with_bounds) head["with_bounds"] = *report.with_bounds;
  if (report.suggested) head["occupancy_api"] = *report.suggested;
  if (!report.other_cache.empty()) head["other_cache"] = report.other_cache;
  if (!report.drift.empty()) head["drift"] = report.drift;
  if (!report.exact_only.empty()) head["exact_only"] = report.exact_only;
  if (report.block_freedom) {
    head["block_freedom"] = to_string(*report.block_freedom);
    head["block_freedom_reason"] = report.block_freedom_reason;
  }
  if (!report.unverifiable.empty()) head["unverifiable"] = report.unverifiable;
  if (report.best_counters) head["counters"]["best"] = counters_json(*report.best_counters);
  if (report.baseline_counters) head["counters"]["baseline"] = counters_json(*report.baseline_counters);
  return with_trials(head, report.trials, stored_json);
}

std::string format_trials(const ImportedTrials& imported) {
  Json parameters = Json::array();
  for (const RecordedParameter& parameter : imported.space.parameters) {
    Json values = Json::array();
    for (const auto& [key, value] : parameter.values)
      values.push_back({{"key", key}, {"value", parse_json(value, imported.source)}});
    parameters.push_back({{"name", parameter.name}, {"values", std::move(values)}});
  }
  Json head{{"format_version", trials_format_version},
            {"kernel", imported.space.kernel},
            {"imported", true},
            {"verified", false},
            {"source", imported.source},
            {"device", imported.space.device},
            {"parameters", std::move(parameters)}};
  if (!imported.space.problem_size.empty())
    head["problem_size"] = parse_json(imported.space.problem_size, imported.source);
  return with_trials(head, imported.space.records, [](const auto& row) {
    const auto& [point, record] = row;
    Json json{{"keys", point}, {"status", to_string(record.status)}};
    if (record.status == Status::ok) json["time_us"] = record.time_us;
    return json;
  });
}

StoredTrials read_measured_trials(const Field& root) {
  const Field measured = root.at("measured");
  StoredTrials stored{root.at("kernel").text(),    read_gpu(root.at("gpu")),    measured.at("driver").text(),
                      measured.at("timer").text(), measured.at("cache").text(), read_report(root)};
  if (const auto build = root.find("build"))
    stored.build = {build->at("id").text(), build->at("compiler").text(), build->at("architecture").text()};
  return stored;
}

ImportedTrials read_imported_trials(const Field& root) {
  ImportedTrials imported{root.at("source").text(), {}};
  RecordedSpace& space = imported.space;
  space.kernel = root.at("kernel").text();
  space.device = root.at("device").text();
  if (const auto size = root.find("problem_size")) space.problem_size = one_line(size->json());
  for (const Field& parameter : root.items("parameters"))
    space.parameters.push_back(read_parameter(parameter));
  for_each_trial(root, [&](const Field& trial) {
    const std::vector<Field> keys = trial.at("keys").items();
    if (keys.size() != space.parameters.size()) trial.fail("expected one key for each parameter");
    RecordedConfig point;
    point.reserve(keys.size());
    for (const Field& key : keys) {
      if (!space.parameters[point.size()].values.contains(key.integer())) key.fail("no value has this key");
      point.push_back(key.integer());
    }
    Record& record = space.records[point];
    record.status = read_status(trial.at("status"));
    if (record.status == Status::ok) record.time_us = read_amount(trial.at("time_us"));
  });
  return imported;
}

}  // namespace autotune
