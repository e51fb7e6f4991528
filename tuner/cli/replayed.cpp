#include "cli/replayed.hpp"

#include <algorithm>
#include <set>

#include "cli/output.hpp"
#include "support/files.hpp"

namespace autotune::cli {
namespace {

using Config = Replayed::Config;

double fraction_of_optimum(const Replayed& replayed) {
  const Config* best = replayed.best();
  return best != nullptr && replayed.optimum ? replayed.optimum->time_us / best->time_us : 0;
}

Json config_json(const Config& config) {
  return {{"params", config.params},
          {"status", to_string(config.status)},
          {"time_us", config.status == Status::ok ? Json(config.time_us) : Json()}};
}

Config read_config(const Field& field) {
  const auto* const status = std::ranges::find(status_names, field.at("status").text());
  if (status == status_names.end()) field.at("status").fail("unknown status; run this shard again");
  (void)field.at("params").members();
  Config config{field.at("params").json(), static_cast<Status>(status - status_names.begin())};
  if (config.status == Status::ok) config.time_us = field.at("time_us").number();
  return config;
}

std::string config_line(std::string_view label, const Replayed& replayed, const Config& config) {
  std::string line = fmt::format("{:<8} {:.2f} us ", label, config.time_us);
  for (const std::string& name : replayed.varied)
    line += fmt::format(" {}={}", name, config.params.value(name, Json()).dump());
  return line + '\n';
}

/// All the times are from one recording, so they can be compared as they are.
Replayed join(const std::vector<Shard>& shards) {
  const Field first = shards.front().results_field();
  Replayed joined{first.at("kernel").text(), first.at("device").text(),
                  static_cast<std::size_t>(first.at("configs").integer(0)), first.texts("varied")};
  if (!first.at("optimum").json().is_null()) joined.optimum = read_config(first.at("optimum"));
  std::set<std::string> seen;
  for (const Shard& shard : shards) {
    const Field trials = shard.results_field().at("trials");
    // There may be more than Field::items allows.
    for (const Json& trial : trials.json()) {
      Config config = read_config(Field(trial, shard.origin + ": a trial"));
      if (seen.insert(config.params.dump()).second) joined.trials.push_back(std::move(config));
    }
  }
  return joined;
}

}  // namespace

bool Config::is_faster_than(const Config& other) const {
  if (status != Status::ok || other.status != Status::ok) return status == Status::ok;
  return time_us != other.time_us ? time_us < other.time_us : params.dump() < other.params.dump();
}

const Config* Replayed::best() const {
  const auto best = std::ranges::min_element(trials, &Config::is_faster_than);
  return best != trials.end() && best->status == Status::ok ? &*best : nullptr;
}

Json replay_json(const Replayed& replayed) {
  Json::array_t trials;
  trials.reserve(replayed.trials.size());
  for (const Config& trial : replayed.trials) trials.push_back(config_json(trial));
  const Config* best = replayed.best();
  return {{"kernel", replayed.kernel},
          {"device", replayed.device},
          {"configs", replayed.configs},
          {"best", best != nullptr ? config_json(*best) : Json()},
          {"optimum", replayed.optimum ? config_json(*replayed.optimum) : Json()},
          {"fraction_of_optimum", fraction_of_optimum(replayed)},
          {"trials", std::move(trials)}};
}

std::string format_summary(const Replayed& replayed, const std::string& title) {
  std::string tally = fmt::format(
      "{}{}: tried {} of {} recorded configs; {} failed\n", replayed.kernel.empty() ? title : replayed.kernel,
      replayed.device.empty() ? "" : fmt::format(" on {}", replayed.device), replayed.trials.size(),
      replayed.configs,
      std::ranges::count_if(replayed.trials, [](const Config& trial) { return trial.status != Status::ok; }));
  const Config* best = replayed.best();
  if (best == nullptr || !replayed.optimum) return tally;
  return fmt::format("{}{}{}Reached {:.1f}% of the optimum's speed at trial {}.\n", tally,
                     config_line("best", replayed, *best),
                     config_line("optimum", replayed, *replayed.optimum), 100 * fraction_of_optimum(replayed),
                     best - replayed.trials.data() + 1);
}

void require_best(const Replayed& replayed) {
  if (replayed.best() == nullptr)
    throw Refusal("every config that was tried had failed when it was recorded");
}

int merge_replays(const Options& options, const std::vector<Shard>& shards) {
  const Replayed joined = join(shards);
  if (!options.output.empty()) {
    for (const Shard& shard : shards) {
      if (std::error_code missing; fs::equivalent(shard.origin, options.output, missing))
        throw BadInput("{} is one of the shards; name another file with -o", options.output);
    }
    require_safe_to_overwrite(options.output, shard_format_version);
    replace_file(options.output, format_json(replay_json(joined)), Durability::synced);
  }
  print(options.json ? format_json(replay_json(joined)) : format_summary(joined, "the shards"));
  require_best(joined);
  return 0;
}

}  // namespace autotune::cli
