#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "cli/options.hpp"
#include "model/errors.hpp"
#include "search/recorded_runner.hpp"
#include "store/recorded_space.hpp"

namespace autotune::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A search, and the answer that it was not shown.
struct Replay {
  const RecordedSpace& recorded;
  std::vector<Trial> trials;
  const Point* best = nullptr;     // of the trials; null if all failed
  const Point* optimum = nullptr;  // of the space, likewise
  std::ptrdiff_t best_at = 0;      // counting trials from 1

  [[nodiscard]] double time_us(const Point& point) const { return recorded.records.at(point).time_us; }
  [[nodiscard]] double fraction() const { return best != nullptr ? time_us(*optimum) / time_us(*best) : 0; }
};

void judge(Replay& replay) {
  const auto best = std::ranges::min_element(replay.trials, {}, &Trial::time_us);
  if (best != replay.trials.end() && best->timing) {
    replay.optimum = replay.best = &best->point;
    replay.best_at = best - replay.trials.begin() + 1;
  }
  for (const auto& [point, record] : replay.recorded.records) {
    if (record.status != Status::ok) continue;
    if (replay.optimum == nullptr || record.time_us < replay.time_us(*replay.optimum))
      replay.optimum = &point;
  }
}

Json config_json(const RecordedSpace& recorded, const Point* point) {
  if (point == nullptr) return nullptr;
  Json params = Json::object();
  for (std::size_t k = 0; k < point->size(); ++k) {
    params[recorded.parameters[k].name] = Json::parse(recorded.parameters[k].values.at((*point)[k]));
  }
  const Record& record = recorded.records.at(*point);
  return {{"params", params},
          {"status", to_string(record.status)},
          {"time_us", record.status == Status::ok ? Json(record.time_us) : Json()}};
}

void print_json(const Replay& replay) {
  const RecordedSpace& recorded = replay.recorded;
  Json trials = Json::array();
  for (const Trial& trial : replay.trials) trials.push_back(config_json(recorded, &trial.point));
  const Json object{{"kernel", recorded.kernel},
                    {"device", recorded.device},
                    {"configs", recorded.records.size()},
                    {"best", config_json(recorded, replay.best)},
                    {"optimum", config_json(recorded, replay.optimum)},
                    {"fraction_of_optimum", replay.fraction()},
                    {"trials", trials}};
  fmt::print("{}\n", object.dump(2));
}

void print_config(std::string_view label, const Replay& replay, const Point& point) {
  fmt::print("{:<8} {:.2f} us ", label, replay.time_us(point));
  for (std::size_t k = 0; k < point.size(); ++k) {
    const RecordedParameter& parameter = replay.recorded.parameters[k];
    if (parameter.values.size() > 1) fmt::print(" {}={}", parameter.name, parameter.values.at(point[k]));
  }
  fmt::print("\n");
}

void print_summary(const Replay& replay, const std::string& file) {
  const RecordedSpace& recorded = replay.recorded;
  fmt::print(
      "{}{}: tried {} of {} recorded configs; {} failed\n", recorded.kernel.empty() ? file : recorded.kernel,
      recorded.device.empty() ? "" : " on " + recorded.device, replay.trials.size(), recorded.records.size(),
      std::ranges::count_if(replay.trials, [](const Trial& trial) { return !trial.timing; }));
  if (replay.best == nullptr) return;
  print_config("best", replay, *replay.best);
  print_config("optimum", replay, *replay.optimum);
  fmt::print("Reached {:.1f}% of the optimum's speed at trial {}.\n", 100 * replay.fraction(),
             replay.best_at);
}

}  // namespace

int replay(const Options& options) {
  if (options.files.size() != 1) throw BadInput("replay takes one file: a Kernel Tuner cache, or T4 results");
  const Budget budget = options.budget.empty() ? Budget{} : parse_budget(options.budget);
  if (budget.seconds > 0)
    throw BadInput("a replay launches nothing, so its budget is a count of configs, as 200");

  const RecordedSpace recorded = read_recorded_space(options.files.front());
  Replay result{recorded, autotune::replay(recorded, budget, options.seed)};
  judge(result);
  if (options.json) {
    print_json(result);
  } else {
    print_summary(result, options.files.front());
  }
  if (result.best == nullptr) throw Refusal("every config that was tried had failed when it was recorded");
  return 0;
}

}  // namespace autotune::cli
