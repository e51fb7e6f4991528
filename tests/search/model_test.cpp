#include <gmock/gmock.h>

#include <cmath>

#include "core/random_bits.hpp"
#include "search/covariance.hpp"
#include "search/posterior.hpp"
#include "search/resource_model.hpp"
#include "search/training_set.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;

Matrix random_points(std::size_t features, std::size_t count) {
  Matrix points(features, count);
  for (std::size_t f = 0; f < features; ++f) {
    for (std::size_t p = 0; p < count; ++p)
      points[f][p] = static_cast<float>(random_bits(f, p) % 1000) / 1000;
  }
  return points;
}

PointTrial timed(std::int64_t value, double time_us) { return {{.timing = Timing{time_us}}, {value}}; }

TEST(Posterior, ItsMeanIsThatOfTheClosedForm) {
  constexpr std::size_t known = 11;
  const Matrix points = random_points(3, known + 1);
  const Covariance covariance({1, 2, 0.5});
  Posterior posterior(covariance, points);
  Matrix gram(known, known);
  std::vector<float> scores;
  for (std::size_t p = 0; p < known; ++p) {
    posterior.observe(p, scores.emplace_back(std::sin(static_cast<float>(p))));
    covariance.between(points, p, gram[p]);
    gram[p][p] += covariance.noise();
  }
  Matrix cross(1, known);
  covariance.between(points, known, cross[0]);
  EXPECT_NEAR(posterior.mean(known), multiply(cross, multiply(inverse(gram), scores))[0], 1e-4);
}

TEST(Posterior, APendingPointLowersItsDeviationAndMovesNoMean) {
  const Covariance covariance({1, 1});
  Posterior posterior(covariance, random_points(2, 3));
  posterior.observe(0, 1);
  const float mean = posterior.mean(2);
  const float deviation = posterior.deviation(1);
  posterior.expect(1);
  EXPECT_EQ(posterior.mean(2), mean);
  EXPECT_LT(posterior.deviation(1), deviation / 2);
}

TEST(Covariance, LearnsWhichFeatureMatters) {
  const Matrix points = random_points(2, 60);
  std::vector<float> scores;
  for (const float value : points[1]) scores.push_back(std::sin(12 * value));
  Covariance covariance({1, 1});
  covariance.learn(points, scores);
  EXPECT_GT(covariance.weight(1), 5 * covariance.weight(0));
}

TEST(TrainingSet, RanksFailuresLastAndTiesAlike) {
  const std::vector<PointTrial> trials{
      {{.status = Status::fault}, {0}}, timed(1, 7), timed(2, 1e9), timed(3, 7)};
  const TrainingSet training_set = training_set_of(trials, 10);
  EXPECT_THAT(training_set.points, ElementsAre(Point{1}, Point{3}, Point{2}, Point{0}));
  EXPECT_EQ(training_set.scores[0], training_set.scores[1]);
  EXPECT_FLOAT_EQ(training_set.scores[1] - training_set.scores[2], std::log(3 / 1.5F));
  EXPECT_GT(training_set.scores[2], training_set.scores[3]);
}

TEST(TrainingSet, OfTooManyTrialsKeepsTheFastestAndASpreadOfTheRest) {
  std::vector<PointTrial> trials(102);
  for (int i = 0; i < 102; ++i) trials[i] = timed(i, i + 1);
  EXPECT_THAT(training_set_of(trials, 4).points, ElementsAre(Point{0}, Point{1}, Point{2}, Point{52}));
}

TEST(ResourceModel, SeesThatRegistersAndSpillsFollowAProductOfKnobs) {
  std::vector<PointTrial> trials;
  for (int i = 0; i < 32; ++i) {
    const int x = 1 << (i % 4);
    const int y = 1 << (i / 4 % 4);
    const int needed = 16 * x * y;
    const int registers = std::min(needed, 255);
    trials.push_back({{.resources = {.registers = registers, .local_bytes = 4L * (needed - registers)}},
                      {x, y, i / 16 + 1}});
  }
  const ResourceModel resource_model(trials);
  EXPECT_NEAR(resource_model.at({3, 12, 1})[0], resource_model.at({6, 6, 2})[0], 0.01);
  EXPECT_NEAR(resource_model.at({8, 8, 1})[0] - resource_model.at({1, 1, 1})[0], 1, 0.1);
  EXPECT_EQ(resource_model.at({8, 8, 1})[1], 0);  // none of them uses shared memory
}

}  // namespace
}  // namespace autotune::test
