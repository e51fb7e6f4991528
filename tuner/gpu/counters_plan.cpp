#include "gpu/counters_plan.hpp"

#include <cupti_profiler_host.h>

#include <algorithm>

#include "gpu/counters_metrics.hpp"
#include "support/c_strings.hpp"

namespace autotune::device {
namespace {

std::set<std::string> base_metrics(const Cupti& cupti, CUpti_Profiler_Host_Object* host) {
  std::set<std::string> names;
  for (const CUpti_MetricType type :
       {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    const auto found =
        AUTOTUNE_PROFILER(cupti, cuptiProfilerHostGetBaseMetrics, CUpti_Profiler_Host_GetBaseMetrics_Params,
                          .pHostObject = host, .metricType = type);
    names.insert(found.ppMetricNames, found.ppMetricNames + found.numMetrics);
  }
  return names;
}

}  // namespace

CounterPlan::CounterPlan(const Cupti& cupti, std::string chip, Blob availability)
    : cupti_(cupti), chip_(std::move(chip)), availability_(std::move(availability)), host_(make_host()) {
  choose_metrics();
  config_.resize(AUTOTUNE_PROFILER(cupti_, cuptiProfilerHostGetConfigImageSize,
                                   CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = host_.get())
                     .configImageSize);
  AUTOTUNE_PROFILER(cupti_, cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
                    .pHostObject = host_.get(), .configImageSize = config_.size(),
                    .pConfigImage = config_.data());
  passes_ =
      AUTOTUNE_PROFILER(cupti_, cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
                        .configImageSize = config_.size(), .pConfigImage = config_.data())
          .numOfPasses;
}

CounterPlan::Host CounterPlan::make_host() const {
  const auto made =
      AUTOTUNE_PROFILER(cupti_, cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                        .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip_.c_str(),
                        .pCounterAvailabilityImage = availability_.empty() ? nullptr : availability_.data());
  return {made.pHostObject, [this](CUpti_Profiler_Host_Object* host) {
            succeeds([&] {
              AUTOTUNE_PROFILER(cupti_, cuptiProfilerHostDeinitialize,
                                CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = host);
            });
          }};
}

void CounterPlan::schedule(const Host& host, const std::vector<std::string>& metrics) const {
  std::vector<const char*> names = c_strings(metrics);
  AUTOTUNE_PROFILER(cupti_, cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
                    .pHostObject = host.get(), .ppMetricNames = names.data(), .numMetrics = names.size());
}

void CounterPlan::choose_metrics() {
  metrics_ = wanted_metrics(base_metrics(cupti_, host_.get()));
  if (metrics_.empty()) throw Unavailable("CUPTI knows none of the metrics on the chip {}", chip_);
  if (succeeds([&] { schedule(host_, metrics_); })) return;

  // This context may not read every metric of the chip. A partition of a GPU cannot read DRAM's, for example.
  std::vector<std::string> readable = metrics_;
  std::erase_if(readable, [&](const std::string& metric) {
    return !succeeds([&] { schedule(make_host(), {metric}); });
  });
  if (!readable.empty()) metrics_ = std::move(readable);  // Otherwise the first failure is reported.
  host_ = make_host();
  schedule(host_, metrics_);
}

std::vector<const char*> CounterPlan::metric_names() const { return c_strings(metrics_); }

Counters CounterPlan::evaluate(const Blob& data) const {
  std::vector<const char*> names = metric_names();
  std::vector<double> values(names.size());
  AUTOTUNE_PROFILER(cupti_, cuptiProfilerHostEvaluateToGpuValues,
                    CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = host_.get(),
                    .pCounterDataImage = data.data(), .counterDataImageSize = data.size(), .rangeIndex = 0,
                    .ppMetricNames = names.data(), .numMetrics = names.size(),
                    .pMetricValues = values.data());
  std::map<std::string, double> named;
  for (std::size_t i = 0; i < values.size(); ++i) named[metrics_[i]] = values[i];
  return counters_of(named);
}

}  // namespace autotune::device
