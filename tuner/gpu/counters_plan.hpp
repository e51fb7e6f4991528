#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/counters.hpp"
#include "gpu/counters_cupti.hpp"

struct CUpti_Profiler_Host_Object;

namespace autotune::device {

using Blob = std::vector<std::uint8_t>;

/// The host's half of profiling: which metrics a chip can give, in how many passes, and what the raw counts
/// mean. It needs no GPU. Failures throw Unavailable.
class CounterPlan {
 public:
  /// `availability` says which counters a context may read. If empty, all those of `chip` ("GH100") are used.
  CounterPlan(const Cupti& cupti, std::string chip, Blob availability);
  CounterPlan(const CounterPlan&) = delete;
  CounterPlan& operator=(const CounterPlan&) = delete;

  [[nodiscard]] const std::vector<std::string>& metrics() const { return metrics_; }
  /// Returns `metrics` as the C strings that CUPTI takes.
  [[nodiscard]] std::vector<const char*> metric_names() const;
  [[nodiscard]] const Blob& config() const { return config_; }
  [[nodiscard]] std::size_t passes() const { return passes_; }

  /// Evaluates the first range in a counter data image.
  [[nodiscard]] Counters evaluate(const Blob& data) const;

 private:
  using Host = std::unique_ptr<CUpti_Profiler_Host_Object, std::function<void(CUpti_Profiler_Host_Object*)>>;

  [[nodiscard]] Host make_host() const;
  void schedule(const Host& host, const std::vector<std::string>& metrics) const;
  void choose_metrics();

  Cupti cupti_;
  std::string chip_;
  Blob availability_;
  Host host_;
  std::vector<std::string> metrics_;
  Blob config_;
  std::size_t passes_ = 0;
};

}  // namespace autotune::device
