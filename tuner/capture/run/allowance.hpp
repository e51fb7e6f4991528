#pragma once

#include <atomic>
#include <chrono>

namespace autotune {

/// Time that may be taken from a program: some at once, and then a share of the time that it has run.
class Allowance {
 public:
  using Clock = std::chrono::steady_clock;

  Allowance(double seconds, double share) : seconds_(seconds), share_(share) {}

  [[nodiscard]] bool has_some() const { return seconds_ + share_ * since(start_) > 0; }
  void charge(double seconds) { seconds_ -= seconds; }
  void charge_since(Clock::time_point start) { seconds_ -= since(start); }

 private:
  static double since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  std::atomic<double> seconds_;
  double share_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace autotune
