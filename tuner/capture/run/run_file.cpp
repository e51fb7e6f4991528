#include "capture/run/run_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "profile/profile_json.hpp"
#include "profile/trials_json.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr std::int64_t max_count = std::int64_t{1} << 48U;

Json seen_launch_json(const Shape& shape, int waves, const Occupancy& occupancy) {
  return {{"grid", json_of(shape.grid)},        {"block", json_of(shape.block)},
          {"shared_bytes", shape.shared_bytes}, {"waves", waves},
          {"params", Json::object()},           {"blocks_per_sm", occupancy.blocks_per_sm},
          {"occupancy", occupancy.fraction},    {"limiter", occupancy.limiter}};
}

Json shape_json(const ObservedShape& seen, const GpuModel& gpu) {
  Json json = seen_launch_json(seen.shape, 0, seen.occupancy);
  json.update({{"status", to_string(Status::ok)},
               {"time_us", seen.mean_us()},
               {"grid_waves", seen.waves(gpu)},
               {"launches", seen.launches},
               {"total_us", seen.total_us}});
  return json;
}

Json trial_json(const Trial& trial) {
  Json json = seen_launch_json(shape_of(trial.launch), trial.launch.config.waves, trial.occupancy);
  if (trial.launch.config.bounds.are_set()) json["bounds"] = json_of(trial.launch.config.bounds);
  if (trial.resources.registers > 0) json["registers"] = trial.resources.registers;
  json["status"] = to_string(trial.status);
  if (!trial.reason.empty()) json["reason"] = trial.reason;
  json["time_us"] = trial.timing ? Json(trial.timing->time_us) : Json();
  json["noise"] = trial.timing ? Json(trial.timing->noise) : Json();
  return json;
}

Json tuning_json(const Retuning& tuning) {
  Json json = advice_json(tuning);
  for (const Trial& trial : tuning.trials) json["trials"].push_back(trial_json(trial));
  if (tuning.best) json["best"] = *tuning.best;
  return json;
}

Json kernel_json(const ObservedKernel& kernel, double all_us) {
  Json json{{"name", kernel.name},
            {"symbol", kernel.symbol},
            {"gpu", json_of(kernel.gpu)},
            {"launches", kernel.launches},
            {"graph_launches", kernel.graph_launches},
            {"failed_launches", kernel.failed_launches},
            {"untimed_launches", kernel.untimed_launches},
            {"total_us", kernel.total_us},
            {"share", all_us > 0 ? kernel.total_us / all_us : 0},
            {"registers", kernel.registers},
            {"static_shared_bytes", kernel.static_shared_bytes},
            {"baseline", nullptr},
            {"best", nullptr},
            {"shapes", Json::array()},
            {"findings", Json::array()}};
  for (const ObservedShape& shape : kernel.shapes) json["shapes"].push_back(shape_json(shape, kernel.gpu));
  for (const Finding& finding : kernel.findings)
    json["findings"].push_back({{"kind", finding.kind}, {"text", finding.text}});
  if (kernel.applied_launches > 0)
    json.update({{"applied_launches", kernel.applied_launches}, {"winners_file", kernel.winners_file}});
  if (!kernel.library.empty()) json["library"] = kernel.library;
  if (!kernel.shapes.empty()) json["baseline"] = json["shapes"][0];
  if (!kernel.tuning) return json;

  const Retuning& tuning = *kernel.tuning;
  if (tuning.baseline().timing || kernel.shapes.empty()) json["baseline"] = trial_json(tuning.baseline());
  if (tuning.best) json["best"] = trial_json(tuning.trials[*tuning.best]);
  json["tuning"] = tuning_json(tuning);
  return json;
}

template <class Enum, std::size_t Count>
Enum read_name(const Field& field, const std::array<std::string_view, Count>& names) {
  const auto found = std::ranges::find(names, field.text());
  if (found == names.end()) field.fail("expected one of {}", fmt::join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

double read_time(const Field& field) {
  if (field.number() < 0 || field.number() > 1e18) field.fail("expected a time in microseconds");
  return field.number();
}

Shape read_shape(const Field& field) {
  return {read_any_dims(field.at("grid")), read_any_dims(field.at("block")),
          field.at("shared_bytes").integer(0, UINT32_MAX)};
}

Occupancy read_occupancy(const Field& field) {
  return {field.at("blocks_per_sm").small_integer(0, 1024), field.at("occupancy").number(),
          field.at("limiter").text()};
}

Trial read_replay(const Field& field) {
  const Shape shape = read_shape(field);
  Trial trial;
  trial.launch = {
      {shape.block, field.at("waves").small_integer(0, max_waves)}, shape.grid, shape.shared_bytes};
  trial.launch.config.bounds = read_bounds(field);
  if (const auto registers = field.find("registers"))
    trial.resources.registers = registers->small_integer(0, 65536);
  trial.status = read_name<Status>(field.at("status"), status_names);
  if (const auto reason = field.find("reason")) trial.reason = reason->text();
  if (const auto time = field.find("time_us"); time && !time->json().is_null())
    trial.timing = {read_time(*time), field.at("noise").number()};
  trial.occupancy = read_occupancy(field);
  return trial;
}

Retuning read_tuning(const Field& field) {
  Retuning tuning{read_name<Retuning::Verdict>(field.at("verdict"), Retuning::verdict_names),
                  field.at("reason").text()};
  for (const Field& trial : field.items("trials")) tuning.trials.push_back(read_replay(trial));
  if (tuning.trials.empty()) field.fail("\"trials\" must start with the program's own launch");
  if (const auto site = field.find("site")) tuning.site = site->text();
  if (const auto evidence = field.find("evidence")) tuning.evidence = evidence->text();
  if (const auto applied = field.find("applied_speedup")) tuning.applied_speedup = read_time(*applied);
  tuning.is_proved = field.flag("proved");
  tuning.needs = field.texts("needs");
  if (tuning.verdict != Retuning::Verdict::faster) return tuning;
  const auto best = static_cast<std::size_t>(field.at("best").integer(0, std::ssize(tuning.trials) - 1));
  if (!tuning.trials[best].timing || !tuning.baseline().timing)
    field.fail("a winner and its baseline need times");
  tuning.best = best;
  return tuning;
}

ObservedKernel read_kernel(const Field& field) {
  ObservedKernel kernel{field.at("symbol").text(),
                        field.at("name").text(),
                        read_gpu(field.at("gpu")),
                        field.at("registers").small_integer(0, 65536),
                        field.at("static_shared_bytes").integer(0, UINT32_MAX),
                        field.at("launches").integer(0, max_count),
                        field.at("graph_launches").integer(0, max_count),
                        field.at("failed_launches").integer(0, max_count),
                        read_time(field.at("total_us"))};
  kernel.untimed_launches = field.at("untimed_launches").integer(0, max_count);
  for (const Field& shape : field.items("shapes")) {
    kernel.shapes.push_back({read_shape(shape), shape.at("launches").integer(1, max_count),
                             read_time(shape.at("total_us")), read_occupancy(shape)});
  }
  for (const Field& finding : field.items("findings"))
    kernel.findings.push_back({finding.at("kind").text(), finding.at("text").text()});
  if (const auto applied = field.find("applied_launches")) {
    kernel.applied_launches = applied->integer(0, max_count);
    kernel.winners_file = field.at("winners_file").text();
  }
  if (const auto library = field.find("library")) kernel.library = library->text();
  if (const auto tuning = field.find("tuning")) kernel.tuning = read_tuning(*tuning);
  return kernel;
}

}  // namespace

Json advice_json(const Retuning& tuning) {
  Json json{{"verdict", to_string(tuning.verdict)}, {"reason", tuning.reason}};
  if (!tuning.site.empty()) json["site"] = tuning.site;
  if (tuning.best) json["speedup"] = tuning.speedup();
  if (tuning.applied_speedup > 0) json["applied_speedup"] = tuning.applied_speedup;
  if (!tuning.evidence.empty())
    json.update({{"proved", tuning.is_proved}, {"evidence", tuning.evidence}, {"needs", tuning.needs}});
  return json;
}

Json json_of(const Observation& observation) {
  const double all_us = observation.total_us();
  Json::array_t kernels;
  kernels.reserve(observation.kernels.size());
  for (const ObservedKernel& kernel : observation.kernels) kernels.push_back(kernel_json(kernel, all_us));
  return {{"format_version", run_format_version}, {"program", observation.program},
          {"stamp", observation.stamp},           {"exit_status", observation.exit_status},
          {"processes", observation.processes},   {"warnings", observation.warnings},
          {"kernels", std::move(kernels)}};
}

Observation read_observation(const Field& root) {
  Observation observation{root.at("program").text(), root.at("stamp").text(),
                          root.at("exit_status").small_integer(0, 255),
                          root.at("processes").small_integer(0, 1 << 24)};
  for (const Field& kernel : root.items("kernels")) observation.kernels.push_back(read_kernel(kernel));
  observation.warnings = root.texts("warnings");
  return observation;
}

Observation read_run(const fs::path& file) {
  const Json document = read_json(file, max_run_bytes);
  require_version(document, file.string(), run_format_version);
  return read_observation(Field(document, file.string()));
}

fs::path run_file(const fs::path& profile_folder, const std::vector<std::string>& command) {
  std::string stem = fs::path(command.at(0)).filename().string().substr(0, 64);
  std::ranges::replace_if(stem, [](char c) { return !is_identifier_char(c); }, '_');
  const std::string whole = fmt::format("{}", fmt::join(command, std::string_view("\0", 1)));
  return profile_folder / "runs" / fmt::format("{}-{}.json", stem, hash(whole).substr(0, 8));
}

std::vector<Observation> stored_runs(const fs::path& profile_folder, const Warn& warn) {
  std::vector<Observation> runs;
  if (profile_folder.empty()) return runs;
  for (const fs::path& file : list_files(profile_folder / "runs", ".json")) {
    try {
      runs.push_back(read_run(file));
    } catch (const BadInput& error) {
      warn(fmt::format("{}; it is left out", error.what()));
    }
  }
  return runs;
}

}  // namespace autotune
