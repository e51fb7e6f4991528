#pragma once

#include <map>
#include <vector>

#include "core/evaluator.hpp"
#include "engine/launch_planner.hpp"
#include "profile/journal.hpp"

namespace autotune {

/// The runner of one kernel at one size. It keeps every trial, each launch once.
class SizeEvaluator final : public Evaluator {
 public:
  SizeEvaluator(LaunchPlanner& planner, const Journal& journal, Values size, Cache cache, std::uint64_t seed);

  /// Everything that can be refused without running: throws BadInput if the baseline cannot be launched, if
  /// the kernel's code speaks against it, or if its buffers need more than `free_bytes`.
  void check(std::uint64_t free_bytes) const;

  /// Puts this size's data on the bench. Throws Refusal if the baseline fails.
  /// Trials whose functions the program has replaced since are screened again.
  void start();

  std::vector<Trial> screen(std::span<const Point> points) override;
  std::vector<Outcome> sample(std::span<const Point> points, int rounds) override;
  std::vector<Outcome> sample_with_other_cache(std::span<const Point> points, int rounds);
  void prefetch(std::span<const Point> points) override;
  [[nodiscard]] std::size_t batch_size() const override;
  [[nodiscard]] std::vector<float> features(const Point& point) const override;

  /// The index of this setting's trial. It is screened if it has none yet.
  std::size_t index_of(const KernelConfig& config);

  /// This setting's trial, if it was launched and failed.
  [[nodiscard]] const Trial* failure_of(const KernelConfig& config) const;

  /// Throws Refusal, explaining the baseline's failure.
  [[noreturn]] void refuse(const Outcome& baseline) const;

  [[nodiscard]] const Values& size() const { return size_; }
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const Workload& workload() const { return workload_; }
  /// What the baseline writes to each buffer.
  [[nodiscard]] const std::vector<WrittenRange>& written() const { return written_; }
  [[nodiscard]] std::vector<Trial>& trials() { return trials_; }
  [[nodiscard]] std::size_t resumed() const { return resumed_; }
  /// How the baseline's time drifts on its own output, if it does.
  [[nodiscard]] const std::string& drift() const { return drift_; }

 private:
  void screen_ready(std::span<const Point> points);
  /// Makes these trials anew from their candidates, and runs those that the journal does not know.
  void run(std::vector<std::pair<std::size_t, LaunchPlanner::Candidate>> candidates);
  void screen_replaced_functions();
  std::vector<Outcome> sample(std::span<const Point> points, const TimingMethod& method, int rounds);
  [[nodiscard]] std::string journal_key(std::size_t index) const;

  LaunchPlanner& planner_;
  const Journal& journal_;
  Values size_;
  Space space_;
  TimingMethod method_;
  Workload workload_;
  std::vector<WrittenRange> written_;
  std::string drift_;

  std::vector<Trial> trials_;
  std::vector<KernelCall> calls_;           // by trial
  std::vector<const Compiled*> functions_;  // likewise
  std::map<Point, std::size_t> indices_;
  std::size_t resumed_ = 0;
};

}  // namespace autotune
