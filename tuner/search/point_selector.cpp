#include "search/point_selector.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "search/training_set.hpp"

namespace autotune {
namespace {

constexpr std::size_t trials_before_a_model = 8;

// These bound the cost of a choice, which is cubic in the first and quadratic in the second.
constexpr std::size_t most_to_learn_from = 160;
constexpr std::size_t most_to_predict_from = 256;

constexpr std::size_t leaders = 16;
constexpr std::size_t leads = 64;

// The standard deviations added to a point's mean. It is high because only the best trial counts, so a poor
// choice costs just one trial, and because the best of thousands of points lies about this far out.
constexpr float optimism = 4;

}  // namespace

PointSelector::PointSelector(const Space& space, const Evaluator& evaluator, PointSample& sample,
                             std::uint64_t seed, bool saves_compiles)
    : space_(&space),
      evaluator_(&evaluator),
      candidates_(space, sample, seed),
      saves_compiles_(saves_compiles) {}

void PointSelector::take(const Point& point) {
  candidates_.take(point);
  builds_.insert(compiled_part_of(*space_, point));
}

std::vector<Point> PointSelector::choose(std::span<const PointTrial> trials, std::span<const Point> pending,
                                         std::size_t count) {
  if (trials.size() < trials_before_a_model) {
    std::vector<Point> random = candidates_.scattered(count);
    for (const Point& point : random) take(point);
    if (!random.empty() || trials.empty()) return random;
  }
  const ResourceModel resource_model(trials);
  learn(trials, resource_model);

  const TrainingSet training_set = training_set_of(trials, most_to_predict_from);
  std::vector<Point> points = candidates_.around(
      std::span(training_set.points).first(std::min(training_set.points.size(), leaders)), promising_points_);
  const std::size_t offered = points.size();
  points.insert(points.end(), training_set.points.begin(), training_set.points.end());
  points.insert(points.end(), pending.begin(), pending.end());

  Posterior posterior(model_->covariance, model_->features.of(points, resource_model));
  std::size_t next = offered;
  for (const float score : training_set.scores) posterior.observe(next++, score);
  while (next < points.size()) posterior.expect(next++);
  return pick(std::span(points).first(offered), posterior, count);
}

void PointSelector::learn(std::span<const PointTrial> trials, const ResourceModel& resource_model) {
  for (const PointTrial& trial : trials) {
    if (trial.status == Status::compile_error) broken_builds_.insert(compiled_part_of(*space_, trial.point));
  }
  if (!model_) {
    const Features features(*space_, *evaluator_, trials.front().point);
    model_ = {features, Covariance(features.prior_weights())};
  }
  if (trials.size() < model_->learnt_from * 5 / 4) return;
  const TrainingSet training_set = training_set_of(trials, most_to_learn_from);
  model_->covariance.learn(model_->features.of(training_set.points, resource_model), training_set.scores);
  model_->learnt_from = trials.size();
}

std::vector<Point> PointSelector::pick(std::span<const Point> offered, Posterior& posterior,
                                       std::size_t count) {
  struct Option {
    std::size_t index;
    Point build;
    bool compiles;
  };
  std::vector<Option> options;
  for (std::size_t i = 0; i < offered.size(); ++i) {
    const Point build = compiled_part_of(*space_, offered[i]);
    options.push_back({i, build, !broken_builds_.contains(build)});
  }

  bool for_free = false;
  const auto merit = [&](const Option& option) {
    return std::tuple(option.compiles, for_free && builds_.contains(option.build),
                      posterior.mean(option.index) + optimism * posterior.deviation(option.index),
                      offered.size() - option.index);  // no ties, so that any sort gives one order
  };
  std::vector<Point> chosen;
  while (chosen.size() < count && !options.empty()) {
    const auto best = std::ranges::max_element(options, {}, merit);
    take(chosen.emplace_back(offered[best->index]));
    posterior.expect(best->index);
    options.erase(best);
    for_free = saves_compiles_ && !for_free;
  }

  // The next choice starts from these runners-up, so that it continues this one's local search.
  for_free = false;
  std::ranges::sort(options, std::greater{}, merit);
  promising_points_.clear();
  for (std::size_t i = 0; i < std::min(options.size(), leads); ++i)
    promising_points_.push_back(offered[options[i].index]);
  return chosen;
}

}  // namespace autotune
