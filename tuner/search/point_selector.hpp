#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "search/candidates.hpp"
#include "search/covariance.hpp"
#include "search/evaluator.hpp"
#include "search/features.hpp"
#include "search/point_sample.hpp"
#include "search/points.hpp"
#include "search/posterior.hpp"
#include "search/space.hpp"

namespace autotune {

/// Chooses the next points from a model of the trials so far.
class PointSelector {
 public:
  /// With `saves_compiles`, every second choice prefers a point that needs no new compile.
  PointSelector(const Space& space, const Evaluator& evaluator, PointSample& sample, std::uint64_t seed,
                bool saves_compiles);

  /// Notes a point that was chosen elsewhere.
  void take(const Point& point);

  /// Returns up to `count` new points, or none if the PointSample must be extended first. `pending` were
  /// chosen before, and have no trial yet.
  std::vector<Point> choose(std::span<const PointTrial> trials, std::span<const Point> pending,
                            std::size_t count);

 private:
  struct Model {
    Features features;
    Covariance covariance;
    std::size_t learnt_from = 0;  // trials
  };

  void learn(std::span<const PointTrial> trials, const ResourceModel& resource_model);
  /// The posterior's first points are those offered.
  std::vector<Point> pick(std::span<const Point> offered, Posterior& posterior, std::size_t count);

  const Space* space_;
  const Evaluator* evaluator_;
  Candidates candidates_;
  bool saves_compiles_;
  PointSet builds_;         // of the points taken
  PointSet broken_builds_;  // that did not compile
  std::optional<Model> model_;
  std::vector<Point> promising_points_;  // the runners-up of the last choice
};

}  // namespace autotune
