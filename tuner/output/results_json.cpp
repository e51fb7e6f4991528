#include "output/results_json.hpp"

#include "profile/counters_json.hpp"
#include "profile/profile_json.hpp"

namespace autotune {

Json json_of(const Launch& launch) {
  Json json{{"grid", json_of(launch.grid)}, {"block", nullptr}, {"shared_bytes", launch.shared_bytes}};
  json.update(json_of(launch.config));
  return json;
}

Json json_of(const Trial& trial) {
  Json json = json_of(trial.launch);
  json["status"] = to_string(trial.status);
  if (!trial.reason.empty()) json["reason"] = trial.reason;
  json["time_us"] = trial.timing ? Json(trial.timing->time_us) : Json();
  json["noise"] = trial.timing ? Json(trial.timing->noise) : Json();
  if (trial.other_cache_speedup > 0) json["other_cache_speedup"] = trial.other_cache_speedup;
  json["registers"] = trial.resources.registers;
  json["local_bytes"] = trial.resources.local_bytes;
  json["blocks_per_sm"] = trial.occupancy.blocks_per_sm;
  json["occupancy"] = trial.occupancy.fraction;
  json["limiter"] = trial.occupancy.limiter;
  return json;
}

Json json_of(const std::string& name, const SizeReport& report) {
  Json json{{"kernel", name},
            {"size", json_of(report.size)},
            {"best", json_of(report.trials[report.best])},
            {"baseline", json_of(report.trials[report.baseline])}};
  if (report.best_counters) json["best"]["counters"] = counters_json(*report.best_counters);
  if (report.baseline_counters) json["baseline"]["counters"] = counters_json(*report.baseline_counters);
  if (report.plain) json["best_plain"] = json_of(report.trials[*report.plain]);
  if (report.proved) json["best_proved"] = json_of(report.trials[*report.proved]);
  if (report.with_bounds) json["with_bounds"] = json_of(report.trials[*report.with_bounds]);
  if (report.suggested) json["occupancy_api"] = json_of(report.trials[*report.suggested]);
  if (!report.exact_only.empty()) json["exact_only"] = report.exact_only;
  if (report.block_freedom) {
    json["block_freedom"] = to_string(*report.block_freedom);
    json["block_freedom_reason"] = report.block_freedom_reason;
  }
  if (!report.unverifiable.empty()) json["unverifiable"] = report.unverifiable;
  if (report.needed_budget > 0) json["needed_budget_s"] = report.needed_budget;
  if (!report.drift.empty()) json["drift"] = report.drift;
  if (report.bytes_moved > 0) json["bytes_moved"] = report.bytes_moved;
  if (report.copy_gb_per_s > 0) json["copy_gb_per_s"] = report.copy_gb_per_s;
  json["resumed"] = report.resumed;
  Json::array_t trials;
  for (const Trial& trial : report.trials) trials.push_back(json_of(trial));
  json["trials"] = std::move(trials);
  return json;
}

}  // namespace autotune
