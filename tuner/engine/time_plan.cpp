#include "engine/time_plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/burst_length.hpp"
#include "engine/probes.hpp"

namespace autotune {
namespace {

/// Even an empty kernel takes this long to verify or to sample.
constexpr double shortest_step_seconds = 0.0005;

// Each entrant of a race is verified, and then sampled in each round. The least race has two entrants for
// three rounds, and one more round with the cache in its other state.
constexpr double least_race_launches = 2 * (1 + 3) + 2 * (1 + 1);
constexpr double ample_brief_race_launches = 3 * least_race_launches;
constexpr double ample_full_race_launches = 200;
constexpr double ample_size_boundaries_launches = 40;
constexpr double ample_bounds_search_launches = 24;

/// The search gets at least this part of a size's time, unless no winner could then be verified.
constexpr double least_search_share = 1.0 / 3;

}  // namespace

TimePlan::TimePlan(const Job& job, LaunchPlanner& planner, SizeEvaluator& evaluator, double deadline,
                   std::size_t sizes_left)
    : job_(job),
      planner_(planner),
      size_(evaluator.size()),
      baseline_(evaluator.trials()[evaluator.screen(job.spec.baseline)]),
      start_(now()),
      deadline_(deadline),
      sizes_left_(sizes_left),
      launch_seconds_(std::max(baseline_.time_us() / 1e6, shortest_step_seconds)),
      config_seconds_(launch_seconds_ * (baseline_.time_us() > very_long_launch_us ? 1 : 2)) {
  if (std::isinf(deadline)) return;
  // A few sizes with winners are worth more than many with none, so a size may take more than its share.
  const double left = deadline - start_;
  const double own =
      std::max(left / shares(sizes_left), std::min(left, finish().least_seconds / (1 - least_search_share)));
  const double search = std::min(std::max(own - finish().ample_seconds, least_search_share * own),
                                 own - finish().least_seconds);
  bounds_end_ = start_ + search;
  search_end_ = start_ + (job.bounds == BoundsSearch::none ? search : 0.75 * search);
}

/// Another build of the program is raced again at every size, which takes about half as long as tuning them.
double TimePlan::shares(std::size_t sizes) const {
  const Spec& spec = job_.spec;
  const bool has_builds =
      !spec.rule.macros.empty() || !spec.max_registers.empty() || job_.bounds == BoundsSearch::in_source;
  return static_cast<double>(sizes) + (has_builds ? static_cast<double>(job_.sizes.size()) / 2 : 0);
}

double TimePlan::probe_seconds(const Trial& trial, bool is_ample) const {
  // The baseline runs twice at each probe, and each winner once.
  const double launches = is_ample ? 4 : 3;
  const double longest_launch = std::max(longest_probe_us / 1e6, 2 * launch_seconds_);
  double seconds = 0;
  for (const Probe& probe :
       plan_probes(planner_, trial, size_, baseline_.time_us(), planner_.executor->session().free_bytes)) {
    double work = 1;
    for (std::size_t i = 0; i < size_.size(); ++i)
      work *= static_cast<double>(probe.size[i].value) / std::max(static_cast<double>(size_[i].value), 1.0);
    // With bad luck, a smaller problem is no quicker, and the time of a larger one grows with the square.
    if (is_ample) work = std::max(work * work, 1.0);
    seconds += launches * std::clamp(work * baseline_.time_us() / 1e6, shortest_step_seconds, longest_launch);
  }
  return seconds + launches * launch_seconds_ * static_cast<double>(job_.other_launches.size());
}

const TimePlan::Finish& TimePlan::finish() const {
  if (finish_) return *finish_;
  const Spec& spec = job_.spec;
  // A block that divides the baseline's needs the fewest probes. A wider one with a capped grid needs the
  // most.
  Trial doubtful = baseline_;
  KernelConfig& config = doubtful.launch.config;
  if (!spec.rule.block_is_compiled && 2 * config.block.volume() <= max_threads_per_block) config.block.x *= 2;
  if (std::ranges::any_of(spec.waves, [](auto waves) { return waves > 0; })) config.waves = 1;

  const double launches =
      (baseline_.time_us() > very_long_launch_us ? ample_brief_race_launches : ample_full_race_launches) +
      (job_.sizes.size() > 1 ? ample_size_boundaries_launches : 0);
  const bool compiles_winner = spec.rule.block_is_compiled || job_.bounds == BoundsSearch::in_source ||
                               std::ranges::any_of(spec.params, &Parameter::needs_compile);
  return finish_.emplace(
      Finish{least_race_launches * launch_seconds_ + probe_seconds(baseline_, false),
             launches * launch_seconds_ + probe_seconds(doubtful, true) +
                 (compiles_winner ? planner_.provider.function(spec.baseline).compile_seconds : 0)});
}

bool TimePlan::can_hold_winner() const { return start_ + config_seconds_ <= search_end_; }

std::size_t TimePlan::configs_that_fit() const {
  // Some configs are far slower than the baseline, so the clock is read often.
  constexpr double seconds_between_checks = 0.05;
  if (std::isinf(search_end_)) return SIZE_MAX;
  const double fit =
      std::min((search_end_ - now()) / config_seconds_, 1 + seconds_between_checks / config_seconds_);
  return static_cast<std::size_t>(std::max(fit, 0.0));
}

bool TimePlan::has_time_for_bounds() const {
  constexpr double assembler_seconds = 0.3;
  return now() + assembler_seconds + ample_bounds_search_launches * config_seconds_ <= bounds_end_;
}

bool TimePlan::needs_brief_race() const {
  return baseline_.time_us() > very_long_launch_us ||
         (std::isfinite(deadline_) &&
          now() + 2 * ample_full_race_launches * launch_seconds_ + finish().least_seconds >
              start_ + (deadline_ - start_) / shares(sizes_left_));
}

double TimePlan::ample_budget() const {
  // A guessed baseline is confirmed by the probes of a neighbour.
  const double finishes = job_.spec.baseline_is_guess ? 2 : 1;
  const double each = finishes * finish().ample_seconds / (1 - least_search_share) + 8 * launch_seconds_;
  return std::ceil(std::max(job_.spent_seconds + each * shares(job_.sizes.size()), 2 * job_.budget.seconds));
}

double TimePlan::seconds_left(std::size_t screened, std::size_t planned) const {
  const double spent = now() - start_;
  if (spent < 1) return 0;
  if (planned == 0 || screened == 0) return std::isinf(deadline_) ? 0 : std::max(deadline_ - now(), 0.0);
  const double each_size =
      spent * static_cast<double>(planned) / static_cast<double>(screened) + finish().least_seconds;
  return std::max(std::min(each_size * static_cast<double>(sizes_left_) - spent, deadline_ - now()), 0.0);
}

}  // namespace autotune
