// Turns the screened trials of one size into winners. A config that wins the race can still fail a later
// check, so the race is run again without it until every winner has passed them all.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/bounds_search.hpp"
#include "engine/finalist_checker.hpp"
#include "engine/size_boundaries.hpp"
#include "engine/size_evaluator.hpp"
#include "search/race.hpp"

namespace autotune {

/// Whether a kind of launch site that launches `baseline` can also launch `trial`.
using LaunchSiteFilter =
    std::function<bool(const LaunchRule& rule, const Trial& trial, const Trial& baseline)>;

/// The outcome of the races at one size.
struct Decision : RaceResult {
  std::map<std::size_t, std::vector<Values>> slow_sizes;  // by trial: where it lost, between the tuned sizes
  std::map<std::size_t, CheckResult> checks;              // by trial; every winner has one
  std::string unverifiable;                               // as in SizeReport
};

class WinnerChooser {
 public:
  /// Returns how a config has failed elsewhere in the job, if it has.
  using KnownFailure = std::function<std::optional<Outcome>(const KernelConfig&)>;

  WinnerChooser(LaunchPlanner& planner, SizeBoundaries& boundaries, FinalistChecker& checker,
                BoundsSearch bounds, KnownFailure known_failure)
      : planner_(planner),
        boundaries_(boundaries),
        checker_(checker),
        bounds_(bounds),
        known_failure_(std::move(known_failure)) {}

  /// Picks one winner for each kind of launch site. Each has passed with the code that the user's build
  /// makes, with the cache in either state, and at all its probes.
  Decision decide(SizeEvaluator& evaluator, Race race, std::initializer_list<LaunchSiteFilter> site_filters);

 private:
  /// Whether the trial has launch bounds that the source does not take, and so cannot win.
  [[nodiscard]] bool is_estimate(const Trial& trial) const;

  /// Probes the winners. If one fails, the next fastest are probed too, since a config that skips work often
  /// has fast neighbours that do the same. Configs that fail, or that no probe can judge, then leave the
  /// race.
  bool winners_pass_probes(SizeEvaluator& evaluator, const RaceResult& race_result, Race& race,
                           std::map<std::size_t, CheckResult>& checks, std::string& unverifiable);

  LaunchPlanner& planner_;
  SizeBoundaries& boundaries_;
  FinalistChecker& checker_;
  BoundsSearch bounds_;
  KnownFailure known_failure_;
};

}  // namespace autotune
