#include "capture/run/request.hpp"

#include "capture/run/run_file.hpp"
#include "core/gpu_wire.hpp"
#include "support/files.hpp"

namespace autotune {

AUTOTUNE_WIRE(RunRequest, v.library_dirs, v.capture_folder, v.pattern, v.top, v.includes_frameworks,
              v.patience_seconds, v.winners_from, v.program, v.measures)

void write_request(const fs::path& folder, const RunRequest& request) {
  replace_file(folder / "request", wire::encode(request));
  replace_file(folder / "earlier", format_json(json_of(request.earlier)));
}

RunRequest read_request(const fs::path& folder) {
  auto request = wire::decode(read_file(folder / "request")).get<RunRequest>();
  if (!request.capture_folder.empty()) request.earlier = read_run(folder / "earlier");
  return request;
}

void leave_observation(const fs::path& folder, const std::string& process, const Observation& observation) {
  // A daemon that outlives `autotune run` must not make the folder again.
  if (!fs::exists(folder)) return;
  replace_file(folder / (process + ".json"),
               json_of(observation).dump(-1, ' ', false, Json::error_handler_t::replace));
}

Observation collect_observations(const fs::path& folder) {
  Observation all;
  for (const fs::path& file : list_files(folder, ".json")) {
    try {
      all.add(read_run(file));
    } catch (const BadInput& error) {
      all.warnings.push_back(fmt::format("one process is left out: {}", error.what()));
    }
  }
  return all;
}

}  // namespace autotune
