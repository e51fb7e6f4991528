#include "interop/recorded_evaluator.hpp"

#include <algorithm>
#include <cmath>

#include "search/search.hpp"

namespace autotune {

RecordedEvaluator::RecordedEvaluator(const RecordedSpace& recorded) : recorded_(&recorded) {
  for (std::size_t k = 0; k < recorded.parameters.size(); ++k) {
    if (recorded.parameters[k].name.starts_with("block_size_")) block_parameters_.push_back(k);
  }
}

std::vector<Trial> RecordedEvaluator::screen(std::span<const Point> points) {
  std::vector<Trial> trials;
  for (const Point& point : points) {
    const Record& record = recorded_->records.at(point);
    Trial& trial = trials.emplace_back(Trial{.status = record.status});
    if (record.status == Status::ok) {
      trial.timing = Timing{record.time_us};
    } else {
      trial.reason = "it failed when it was recorded";
    }
  }
  return trials;
}

std::vector<float> RecordedEvaluator::features(const Point& point) const {
  if (block_parameters_.empty()) return {};
  float threads = 1;
  for (const std::size_t k : block_parameters_) {
    threads = std::clamp<float>(threads * static_cast<float>(point[k]), 1, max_threads_per_block);
  }
  const float warps = threads / warp_size;
  return {std::log2(threads) / std::log2(float{max_threads_per_block}), warps / std::ceil(warps)};
}

std::vector<PointTrial> replay(const RecordedSpace& recorded, const Budget& budget, std::uint64_t seed,
                               const Part& part) {
  std::vector<Point> points;
  points.reserve(recorded.records.size() / part.count + 1);
  for (std::uint64_t number = 0; const auto& [point, record] : recorded.records) {
    if (part.holds(number++)) points.push_back(point);
  }
  if (points.empty()) return {};

  Space space{.admits = [&](const Point& point) { return std::ranges::binary_search(points, point); }};
  for (const RecordedParameter& given : recorded.parameters) {
    // The tuners that write these files compile every config.
    Parameter& parameter =
        space.parameters.emplace_back(Parameter{.name = given.name, .kind = Parameter::Kind::macro});
    for (const auto& [value, text] : given.values) parameter.values.push_back(value);
  }
  RecordedEvaluator evaluator(recorded);
  return search(space, evaluator, {.budget = budget, .seed = seed, .listed = points});
}

}  // namespace autotune
