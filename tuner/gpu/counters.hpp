#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/counters.hpp"

namespace autotune::device {

class CounterPlan;
class Cupti;

/// Reads one launch's hardware counters with CUPTI's range profiler, on the current context. It leaves the
/// GPU's clocks alone. Failures throw Unavailable.
class RangeProfiler {
 public:
  explicit RangeProfiler(const std::vector<std::string>& library_dirs);
  ~RangeProfiler();

  /// The counters do not fit in one pass, so both steps run several times. `set_up` must leave the data and
  /// the cache the same each time, and the GPU idle. `launch` must run exactly one kernel, and wait for it.
  [[nodiscard]] Counters count(const std::function<void()>& set_up,
                               const std::function<void()>& launch) const;

 private:
  std::unique_ptr<Cupti> cupti_;
  std::unique_ptr<CounterPlan> plan_;
};

}  // namespace autotune::device
