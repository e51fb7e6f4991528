#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/launch_planner.hpp"
#include "profile/journal.hpp"
#include "search/space.hpp"

namespace autotune {

/// Verifies and times the configs of one kernel at one size, and keeps a trial of each. The search, the race
/// and the probes all work on these trials, which they name by index.
///
///     SizeEvaluator evaluator(planner, journal, size, Cache::warm, seed);
///     evaluator.check(free_bytes);
///     const double time_us = evaluator.trials()[evaluator.screen(config)].time_us();
///
/// Whatever uses the GPU first runs the baseline, and throws Refusal if that fails.
class SizeEvaluator {
 public:
  SizeEvaluator(LaunchPlanner& planner, const Journal& journal, Values size, Cache cache, std::uint64_t seed);

  /// Makes the checks that need no launch. Throws BadInput if the baseline does not fit the kernel's code, or
  /// if the buffers need more than `free_bytes`.
  void check(std::uint64_t free_bytes) const;

  /// Verifies and briefly times each config that has no trial yet. Returns the index of each config's trial.
  std::vector<std::size_t> screen(std::span<const KernelConfig> configs);
  std::size_t screen(const KernelConfig& config) { return screen({&config, 1}).front(); }

  /// Screens again the trials whose functions the provider has replaced since they ran.
  void screen_replaced_functions();

  /// These are Samplers for the race.
  std::vector<Outcome> sample(std::span<const std::size_t> indices, int rounds);
  std::vector<Outcome> sample_with_other_cache(std::span<const std::size_t> indices, int rounds);

  /// The config's trial, if it was launched and failed.
  [[nodiscard]] const Trial* failure_of(const KernelConfig& config) const;

  /// Throws Refusal, explaining the baseline's failure.
  [[noreturn]] void refuse(const Outcome& baseline) const;

  [[nodiscard]] const Values& size() const { return size_; }
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] std::vector<Trial>& trials() { return trials_; }
  /// How many trials came from the journal.
  [[nodiscard]] std::size_t resumed() const { return resumed_; }

  /// What the baseline writes to each buffer. It is empty until something has been screened.
  [[nodiscard]] const std::vector<WrittenRange>& written() const { return written_; }
  /// How the baseline's time drifts when it runs on its own output, if it does.
  [[nodiscard]] const std::string& drift() const { return drift_; }

 private:
  void run_baseline_once();
  void screen_compiled(std::span<const KernelConfig> configs);
  /// Resets the trials with these indices, and runs those that the journal has no outcome for.
  void run(const std::vector<std::pair<std::size_t, PlannedLaunch>>& launches);
  std::vector<Outcome> sample(std::span<const std::size_t> indices, const TimingMethod& method, int rounds);
  [[nodiscard]] std::string journal_key(std::size_t index) const;

  LaunchPlanner& planner_;
  const Journal& journal_;
  Values size_;
  Space space_;
  TimingMethod method_;
  Workload workload_;
  bool has_run_baseline_ = false;
  std::vector<WrittenRange> written_;
  std::string drift_;

  std::vector<Trial> trials_;
  std::vector<KernelCall> calls_;               // There is one for each trial.
  std::vector<const Compiled*> functions_;      // There is one for each trial.
  std::map<std::string, std::size_t> indices_;  // The key is a config's text.
  std::size_t resumed_ = 0;
};

}  // namespace autotune
