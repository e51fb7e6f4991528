#include "output/csv.hpp"

#include "output/csv_table.hpp"
#include "output/terminal.hpp"
#include "support/json.hpp"

namespace autotune {
namespace {

CsvTable new_sheet() { return CsvTable({"kernel", "gpu", "origin", "status", "time_us"}); }

void set_values(CsvTable& sheet, std::string_view prefix, const Values& values) {
  for (const auto& [name, value, cpp_name] : values)
    sheet.set(fmt::format("{}.{}", prefix, name),
              cpp_name.empty() ? Cell::number(value) : Cell::text(cpp_name));
}

void set_dims(CsvTable& sheet, const std::string& prefix, const Dims& dims) {
  sheet.set(prefix + "_x", Cell::number(dims.x));
  sheet.set(prefix + "_y", Cell::number(dims.y));
  sheet.set(prefix + "_z", Cell::number(dims.z));
}

void set_launch(CsvTable& sheet, const Launch& launch) {
  const KernelConfig& config = launch.config;
  set_dims(sheet, "block", config.block);
  set_values(sheet, "param", config.params);
  sheet.set("waves", Cell::number(config.waves));
  sheet.set("carveout", config.carveout < 0 ? Cell() : Cell::number(config.carveout));
  sheet.set("max_registers", config.max_registers == 0 ? Cell() : Cell::number(config.max_registers));
  if (config.bounds.are_set()) {
    sheet.set("bounds_max_threads", Cell::number(config.bounds.max_threads));
    sheet.set("bounds_min_blocks", Cell::number(config.bounds.min_blocks));
    sheet.set("spills_to_shared", Cell::number(config.bounds.spills_to_shared ? 1 : 0));
  }
  set_dims(sheet, "grid", launch.grid);
  sheet.set("shared_bytes", Cell::number(launch.shared_bytes));
}

void add_trial(CsvTable& sheet, const StoredTrials& stored, std::size_t index) {
  const Trial& trial = stored.report.trials[index];
  sheet.add_row();
  sheet.set("kernel", Cell::text(stored.kernel));
  sheet.set("gpu", Cell::text(stored.gpu.name));
  sheet.set("origin", Cell::text(stored.timer.empty() ? "untimed" : "measured"));
  sheet.set("status", Cell::text(to_string(trial.status)));
  sheet.set("time_us", trial.timing ? Cell::number(trial.timing->time_us) : Cell());
  sheet.set("noise", trial.timing ? Cell::number(trial.timing->noise) : Cell());
  sheet.set("role", Cell::text(role_of(stored.report, index)));
  set_values(sheet, "size", stored.report.size);
  set_launch(sheet, trial.launch);
  sheet.set("registers", Cell::number(trial.resources.registers));
  sheet.set("local_bytes", Cell::number(trial.resources.local_bytes));
  sheet.set("blocks_per_sm", Cell::number(trial.occupancy.blocks_per_sm));
  sheet.set("occupancy", Cell::number(trial.occupancy.fraction));
  sheet.set("limiter", Cell::text(trial.occupancy.limiter));
  sheet.set("timer", Cell::text(stored.timer));
  sheet.set("cache", Cell::text(stored.cache));
  sheet.set("reason", Cell::text(trial.reason));
}

Cell recorded_value(const std::string& json) {
  const Json value = Json::parse(json);
  if (value.is_number_unsigned()) return Cell::number(value.get<std::uint64_t>());
  if (value.is_number_integer()) return Cell::number(value.get<std::int64_t>());
  if (value.is_number()) return Cell::number(value.get<double>());
  return Cell::text(value.is_string() ? value.get<std::string>() : json);
}

void add_record(CsvTable& sheet, const RecordedSpace& recorded, const RecordedConfig& point) {
  const Record& record = recorded.records.at(point);
  sheet.add_row();
  sheet.set("kernel", Cell::text(recorded.kernel));
  sheet.set("gpu", Cell::text(recorded.device));
  sheet.set("origin", Cell::text("imported, unverified"));
  sheet.set("status", Cell::text(to_string(record.status)));
  if (record.status == Status::ok) sheet.set("time_us", Cell::number(record.time_us));
  for (std::size_t k = 0; k < point.size(); ++k) {
    const RecordedParameter& parameter = recorded.parameters[k];
    sheet.set("param." + parameter.name, recorded_value(parameter.values.at(point[k])));
  }
}

}  // namespace

std::string format_csv(const TrialsFolder& trials) {
  CsvTable sheet = new_sheet();
  for (const StoredTrials& stored : trials.measured) {
    for (std::size_t i = 0; i < stored.report.trials.size(); ++i) add_trial(sheet, stored, i);
  }
  for (const ImportedTrials& imported : trials.imported) {
    for (const auto& [point, record] : imported.space.records) {
      add_record(sheet, imported.space, point);
      sheet.set("source", Cell::text(imported.source));
    }
  }
  return sheet.csv();
}

std::string format_csv(const RecordedSpace& recorded, std::span<const RecordedConfig> tried) {
  CsvTable sheet = new_sheet();
  for (const RecordedConfig& config : tried) add_record(sheet, recorded, config);
  return sheet.csv();
}

}  // namespace autotune
