// The runner of an intercepted launch.
#pragma once

#include <functional>
#include <optional>

#include "observe/reshaping.hpp"
#include "profile/journal.hpp"
#include "search/evaluator.hpp"

namespace autotune {

/// A launch has ended the program's context, or will not end.
struct FatalLaunch : std::exception {
  explicit FatalLaunch(Outcome how) : outcome(std::move(how)) {}
  [[nodiscard]] const char* what() const noexcept override { return outcome.reason.c_str(); }

  Outcome outcome;
};

/// Runs a kernel with the program's arguments on the program's memory, and puts the memory back each time.
/// Each call may throw FatalLaunch.
class Replayer {
 public:
  virtual ~Replayer() = default;

  /// Takes what `shape` leaves for the right result. At first, that is what the program's own launch leaves.
  virtual void expect(const Shape& shape) = 0;
  /// `wrong` unless it leaves every byte so.
  virtual Outcome check(const Shape& shape) = 0;
  virtual double time_us(const Shape& shape) = 0;
};

/// The user ended the last run, so the trial that it was in is not to blame.
void forgive_unfinished_trial(const Journal& journal);

/// Keeps every trial, each shape once. It notes each in the journal before trying it, and tries none that an
/// earlier run did not come back from.
class Replays final : public Evaluator {
 public:
  Replays(const Intercepted& launch, Replayer& replayer, const Journal& journal);

  /// What the points of `screen` mean.
  void follow(const Reshaping& reshaping) { reshaping_ = &reshaping; }

  /// Verifies it, unless that is done, and returns its trial's index.
  std::size_t verify(const Launch& launch);
  /// Whether `b` leaves what `a` does, though neither need be right.
  Outcome compare(const Launch& a, const Launch& b);

  std::vector<Trial> screen(std::span<const Point> points) override;
  std::vector<Outcome> sample(std::span<const std::size_t> indices, int rounds);

  [[nodiscard]] std::vector<Trial>& trials() { return trials_; }
  /// After a FatalLaunch: whose it was.
  [[nodiscard]] std::size_t last_tried() const { return last_tried_; }

 private:
  [[nodiscard]] std::string key_of(const Launch& launch) const;
  [[nodiscard]] std::optional<Outcome> objection(const Trial& trial) const;
  Outcome attempt(std::size_t index, const std::function<Outcome(const Shape&)>& step);
  Outcome check(std::size_t index);
  double time_us(std::size_t index);

  const Intercepted& launch_;
  Replayer& replayer_;
  const Journal& journal_;
  std::string unfinished_;  // the key of the trial that the last run ended in
  const Reshaping* reshaping_ = nullptr;
  std::vector<Trial> trials_;
  std::size_t last_tried_ = 0;
};

}  // namespace autotune
