#include <cupti.h>

#include <algorithm>
#include <mutex>
#include <string_view>

#include "gpu/timer.hpp"
#include "support/shared_library.hpp"

namespace autotune::device {
namespace {

// Later versions of the record only add fields after those read here.
using KernelRecord = CUpti_ActivityKernel9;

// Unlike CONCURRENT_KERNEL, this kind adds no code to the kernel, whose cost would grow with the grid.
constexpr CUpti_ActivityKind record_kind = CUPTI_ACTIVITY_KIND_KERNEL;
constexpr std::size_t buffer_bytes = std::size_t{1} << 20U;

/// CUPTI's callbacks carry no context, so what they collect is global.
struct Inbox {
  std::mutex mutex;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> intervals_ns;
};

Inbox& inbox() {
  static Inbox& box = *new Inbox;  // never destroyed: CUPTI's thread may outlive static destructors
  return box;
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = new std::uint8_t[buffer_bytes];
  *size = buffer_bytes;
  *max_records = 0;
}

void CUPTIAPI read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t used) {
  const std::scoped_lock lock(inbox().mutex);
  for (CUpti_Activity* record = nullptr; inbox().next_record(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind != record_kind) continue;
    const auto* kernel = reinterpret_cast<const KernelRecord*>(record);
    const bool is_ours = std::string_view(kernel->name).starts_with("_ZN8autotune6device");
    if (!is_ours) inbox().intervals_ns.emplace_back(+kernel->start, +kernel->end);
  }
  delete[] buffer;
}

class CuptiTimer final : public BurstTimer {
 public:
  CuptiTimer(cudaStream_t stream, const std::vector<std::string>& library_dirs)
      : stream_(stream), cupti_(fmt::format("libcupti.so.{}", CUDA_VERSION / 1000), library_dirs) {
    inbox().next_record = AUTOTUNE_IMPORT(cupti_, cuptiActivityGetNextRecord);
    // Subscribing fails if a profiler or a debugger is already using CUPTI.
    CUpti_SubscriberHandle subscriber = nullptr;
    check(AUTOTUNE_IMPORT(cupti_, cuptiSubscribe)(
        &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
    subscriber_ = {subscriber, AUTOTUNE_IMPORT(cupti_, cuptiUnsubscribe)};
    check(AUTOTUNE_IMPORT(cupti_, cuptiActivityRegisterCallbacks)(lend_buffer, read_buffer));
    check(AUTOTUNE_IMPORT(cupti_, cuptiActivityEnable)(record_kind));
  }
  CuptiTimer(const CuptiTimer&) = delete;
  CuptiTimer& operator=(const CuptiTimer&) = delete;
  ~CuptiTimer() override { (void)disable_(record_kind); }

  void begin(const std::vector<Burst>& bursts) override {
    bursts_ = bursts;
    queued_.clear();
    // Each launch is timed by itself, so a long burst has no overhead to spread.
    for (Burst& burst : bursts_) burst.launches = std::min(burst.launches, 4);
  }

  void enqueue(std::size_t index) override {
    for (int i = 0; i < bursts_[index].launches; ++i) AUTOTUNE_CUDA(bursts_[index].call->launch());
    queued_.push_back(bursts_[index].launches);
  }

  std::vector<double> collect() override {
    AUTOTUNE_CUDA(cudaStreamSynchronize(stream_));
    check(flush_(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    const std::scoped_lock lock(inbox().mutex);
    auto intervals = std::exchange(inbox().intervals_ns, {});
    std::ranges::sort(intervals);

    // Launches that were only verified come first, so count back from the end.
    std::vector<double> samples(queued_.size());
    for (std::size_t i = samples.size(); i-- > 0;) {
      for (int launch = 0; launch < queued_[i]; ++launch) {
        if (intervals.empty()) throw Unavailable("CUPTI lost a kernel's record; use --timer graph");
        samples[i] +=
            static_cast<double>(intervals.back().second - intervals.back().first) / 1000 / queued_[i];
        intervals.pop_back();
      }
    }
    queued_.clear();
    return samples;
  }

 private:
  void check(CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return;
    const char* text = "an unknown error";
    (void)AUTOTUNE_IMPORT(cupti_, cuptiGetResultString)(result, &text);
    throw Unavailable("CUPTI answered {}", text);
  }

  cudaStream_t stream_;
  SharedLibrary cupti_;
  decltype(&cuptiActivityFlushAll) flush_ = AUTOTUNE_IMPORT(cupti_, cuptiActivityFlushAll);
  decltype(&cuptiActivityDisable) disable_ = AUTOTUNE_IMPORT(cupti_, cuptiActivityDisable);
  std::unique_ptr<CUpti_Subscriber_st, decltype(&cuptiUnsubscribe)> subscriber_{nullptr, nullptr};
  std::vector<Burst> bursts_;
  std::vector<int> queued_;  // the launches of each sample
};

}  // namespace

std::unique_ptr<BurstTimer> make_cupti_timer(cudaStream_t stream,
                                             const std::vector<std::string>& library_dirs) {
  return std::make_unique<CuptiTimer>(stream, library_dirs);
}

}  // namespace autotune::device
