#include <fmt/ranges.h>

#include <algorithm>

#include "cli/output.hpp"
#include "cli/replayed.hpp"
#include "interop/recorded_evaluator.hpp"
#include "interop/recorded_file.hpp"
#include "output/csv.hpp"
#include "support/hash.hpp"

namespace autotune::cli {
namespace {

Replayed::Config config_at(const RecordedSpace& recorded, const RecordedConfig& point) {
  Json params = Json::object();
  for (std::size_t k = 0; k < point.size(); ++k)
    params[recorded.parameters[k].name] = Json::parse(recorded.parameters[k].values.at(point[k]));
  const Record& record = recorded.records.at(point);
  return {std::move(params), record.status, record.time_us};
}

Replayed judge(const RecordedSpace& recorded, const std::vector<PointTrial>& trials) {
  Replayed replayed{recorded.kernel, recorded.device, recorded.records.size()};
  for (const RecordedParameter& parameter : recorded.parameters) {
    if (parameter.values.size() > 1) replayed.varied.push_back(parameter.name);
  }
  std::optional<Replayed::Config>& optimum = replayed.optimum;
  for (const auto& [point, record] : recorded.records) {
    if (record.status != Status::ok || (optimum && record.time_us > optimum->time_us)) continue;
    if (Replayed::Config config = config_at(recorded, point); !optimum || config.is_faster_than(*optimum))
      optimum = std::move(config);
  }
  replayed.trials.reserve(trials.size());
  for (const PointTrial& trial : trials) replayed.trials.push_back(config_at(recorded, trial.point));
  return replayed;
}

/// The description does not change if the file is renamed, gzipped or reordered.
Json describe_job(const RecordedSpace& recorded, const Budget& budget, std::uint64_t seed) {
  std::string text = fmt::format("{}\n{}\n", recorded.kernel, recorded.device);
  for (const RecordedParameter& parameter : recorded.parameters)
    text += fmt::format("{} {}\n", parameter.name, parameter.values);
  for (const auto& [point, record] : recorded.records)
    text += fmt::format("{} {} {}\n", fmt::join(point, " "), to_string(record.status), record.time_us);
  return {{"command", "replay"}, {"space", hash(text)}, {"budget", budget.configs}, {"seed", seed}};
}

}  // namespace

int replay(const Options& options) {
  if (options.files.size() != 1) throw BadInput("replay takes one file: a Kernel Tuner cache, or T4 results");
  const Budget budget = options.budget.empty() ? Budget{} : parse_budget(options.budget);
  if (budget.seconds > 0)
    throw BadInput("a replay launches nothing, so its budget is a count of configs, as 200");
  const bool is_shard = !options.shard.empty();
  Shard shard{is_shard ? parse_part(options.shard) : Part{}, {}, {}, {}};

  const RecordedSpace recorded = read_recorded_space(options.files.front());
  if (is_shard) {
    shard.job = describe_job(recorded, budget, options.seed);
    shard.origin = shard_path(options.output, shard.part, shard.job);
  }
  const std::vector<PointTrial> trials = autotune::replay(recorded, budget, options.seed, shard.part);
  const Replayed replayed = judge(recorded, trials);
  if (is_shard) {
    shard.results = replay_json(replayed);
    shard.results["varied"] = replayed.varied;
    write_shard(shard);
    note(fmt::format("Saved shard {} to {}", to_string(shard.part), shard.origin));
  }

  if (options.json) {
    print_json(replay_json(replayed));
  } else {
    print(options.csv ? format_csv(recorded, points_of(trials))
                      : format_summary(replayed, options.files.front()));
  }
  if (!is_shard) require_best(replayed);  // A shard may well have nothing but failures.
  return 0;
}

}  // namespace autotune::cli
