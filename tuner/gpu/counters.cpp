#include "gpu/counters.hpp"

#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "gpu/counters_plan.hpp"
#include "gpu/cuda.hpp"

namespace autotune::device {
namespace {

/// Only one range is wanted. The spare ones let a stray kernel be noticed instead of being measured.
constexpr std::uint32_t most_ranges = 4;

CUcontext current_context() {
  CUcontext context = nullptr;
  if (AUTOTUNE_DRIVER(cuCtxGetCurrent)(&context) != CUDA_SUCCESS || context == nullptr)
    throw Unavailable("cuCtxGetCurrent found no context to profile");
  return context;
}

std::string chip_name(const Cupti& cupti) {
  int device = 0;
  AUTOTUNE_CUDA(cudaGetDevice(&device));
  return AUTOTUNE_PROFILER(cupti, cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                           .deviceIndex = static_cast<std::size_t>(device))
      .pChipName;
}

Blob counter_availability(const Cupti& cupti) {
  const auto fill = [&](Blob& image) {
    return AUTOTUNE_PROFILER(cupti, cuptiProfilerGetCounterAvailability,
                             CUpti_Profiler_GetCounterAvailability_Params, .ctx = current_context(),
                             .counterAvailabilityImageSize = image.size(),
                             .pCounterAvailabilityImage = image.empty() ? nullptr : image.data())
        .counterAvailabilityImageSize;
  };
  Blob image;
  image.resize(fill(image));  // With an empty image, `fill` returns the size that it needs.
  fill(image);
  return image;
}

/// Reserves the hardware counters for its lifetime.
class Collection {
 public:
  explicit Collection(const Cupti& cupti)
      : cupti_(cupti),
        object_(AUTOTUNE_PROFILER(cupti, cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params,
                                  .ctx = current_context())
                    .pRangeProfilerObject) {}
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;
  ~Collection() {
    succeeds([&] {
      AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params,
                        .pRangeProfilerObject = object_);
    });
  }

  // An automatic range is the kernel alone. One of our own would take in the time that the host needs to
  // launch it, and so lower every throughput.
  void configure(const CounterPlan& plan) {
    names_ = plan.metric_names();
    data_.resize(AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerGetCounterDataSize,
                                   CUpti_RangeProfiler_GetCounterDataSize_Params,
                                   .pRangeProfilerObject = object_, .pMetricNames = names_.data(),
                                   .numMetrics = names_.size(), .maxNumOfRanges = most_ranges,
                                   .maxNumRangeTreeNodes = most_ranges)
                     .counterDataSize);
    AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerCounterDataImageInitialize,
                      CUpti_RangeProfiler_CounterDataImage_Initialize_Params, .pRangeProfilerObject = object_,
                      .counterDataSize = data_.size(), .pCounterData = data_.data());
    AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
                      .pRangeProfilerObject = object_, .configSize = plan.config().size(),
                      .pConfig = plan.config().data(), .counterDataImageSize = data_.size(),
                      .pCounterDataImage = data_.data(), .range = CUPTI_AutoRange,
                      .replayMode = CUPTI_UserReplay, .maxRangesPerPass = most_ranges, .numNestingLevels = 1,
                      .minNestingLevel = 1, .passIndex = 0, .targetNestingLevel = 1);
  }

  /// Returns whether this was the last pass.
  bool run_pass(const std::function<void()>& launch) {
    AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
                      .pRangeProfilerObject = object_);
    AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params,
                      .pRangeProfilerObject = object_, .pRangeName = "autotune");
    launch();
    AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params,
                      .pRangeProfilerObject = object_);
    return AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
                             .pRangeProfilerObject = object_)
               .isAllPassSubmitted != 0;
  }

  const Blob& decode() {
    AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params,
                      .pRangeProfilerObject = object_);
    const std::size_t ranges =
        AUTOTUNE_PROFILER(cupti_, cuptiRangeProfilerGetCounterDataInfo,
                          CUpti_RangeProfiler_GetCounterDataInfo_Params, .pCounterDataImage = data_.data(),
                          .counterDataImageSize = data_.size())
            .numTotalRanges;
    if (ranges != 1) throw Unavailable("cuptiRangeProfilerDecodeData gave {} ranges for one launch", ranges);
    return data_;
  }

 private:
  const Cupti& cupti_;
  CUpti_RangeProfiler_Object* object_;
  std::vector<const char*> names_;
  Blob data_;
};

}  // namespace

RangeProfiler::RangeProfiler(const std::vector<std::string>& library_dirs)
    : cupti_(std::make_unique<Cupti>(library_dirs)) {
  AUTOTUNE_PROFILER(*cupti_, cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
  std::string chip = chip_name(*cupti_);
  plan_ = std::make_unique<CounterPlan>(*cupti_, std::move(chip), counter_availability(*cupti_));
}

RangeProfiler::~RangeProfiler() = default;

Counters RangeProfiler::count(const std::function<void()>& set_up,
                              const std::function<void()>& launch) const {
  set_up();  // The first set-up may allocate and load kernels, which a running collection does not survive.
  Collection collection(*cupti_);
  collection.configure(*plan_);
  // CUPTI says which pass is the last. This bound only guards against an endless loop.
  const std::size_t most_passes = 4 * plan_->passes();
  for (std::size_t pass = 0; pass < most_passes; ++pass) {
    set_up();
    if (!collection.run_pass(launch)) continue;
    Counters counters = plan_->evaluate(collection.decode());
    if (counters == Counters{}) throw Unavailable("cuptiProfilerHostEvaluateToGpuValues gave no numbers");
    return counters;
  }
  throw Unavailable("cuptiRangeProfilerStop asks for more after {} passes", most_passes);
}

}  // namespace autotune::device
