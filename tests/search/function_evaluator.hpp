#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "search/evaluator.hpp"
#include "search/space.hpp"

namespace autotune::test {

/// Takes its times from a function, and notes what it was asked. A negative time is a fault.
class FunctionEvaluator : public Evaluator {
 public:
  explicit FunctionEvaluator(std::function<double(const Point&)> time_us) : time_us_(std::move(time_us)) {}

  std::vector<Trial> screen(std::span<const Point> points) override {
    prefetched_at_screen.push_back(prefetched.size());
    std::vector<Trial> trials;
    for (const Point& point : points) {
      const double time_us = time_us_(point);
      Trial& trial = trials.emplace_back(Trial{.status = time_us < 0 ? Status::fault : Status::ok});
      if (time_us >= 0) trial.timing = Timing{time_us};
    }
    return trials;
  }
  void prefetch(std::span<const Point> points) override {
    prefetched.insert(prefetched.end(), points.begin(), points.end());
  }
  [[nodiscard]] bool has_time() const override { return time_is_left(); }
  [[nodiscard]] std::size_t batch_size() const override { return batch; }
  [[nodiscard]] std::vector<float> features(const Point& point) const override { return known(point); }

  std::size_t batch = 8;
  std::function<bool()> time_is_left = [] { return true; };
  std::function<std::vector<float>(const Point&)> known = [](const Point&) { return std::vector<float>(); };
  std::vector<Point> prefetched;
  std::vector<std::size_t> prefetched_at_screen;

 private:
  std::function<double(const Point&)> time_us_;
};

/// A knob with the values 1 to `count`.
inline Parameter parameter(std::size_t count, bool compiled = false) {
  Parameter result{"knob", std::vector<std::int64_t>(count),
                   compiled ? Parameter::Kind::macro : Parameter::Kind::launch};
  std::iota(result.values.begin(), result.values.end(), 1);
  return result;
}

/// A time of 1 where every knob is 3, and more away from there.
inline double bowl(const Point& point) {
  double time_us = 1;
  for (const std::int64_t value : point) time_us += static_cast<double>((value - 3) * (value - 3));
  return time_us;
}

}  // namespace autotune::test
