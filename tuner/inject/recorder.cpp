#include "inject/recorder.hpp"

#include <memory>
#include <thread>

#include "capture/run/request.hpp"
#include "gpu/query.hpp"
#include "inject/overwrite_check.hpp"
#include "support/blocked_signals.hpp"

namespace autotune::inject {
namespace {

// Later versions of the record only add fields after those read here.
using KernelRecord = CUpti_ActivityKernel9;

// The other kind costs less, but runs kernels one at a time, which can deadlock a program.
constexpr CUpti_ActivityKind record_kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
constexpr std::size_t buffer_bytes = std::size_t{1} << 18U;

Recorder* recorder = nullptr;  // CUPTI's buffer callbacks carry no context

thread_local bool launch_is_recorded = true;

void set_recording(bool on) {
  static const auto enable = AUTOTUNE_IMPORT(cupti(), cuptiActivityEnable);
  static const auto disable = AUTOTUNE_IMPORT(cupti(), cuptiActivityDisable);
  check((on ? enable : disable)(record_kind), on ? "cuptiActivityEnable" : "cuptiActivityDisable");
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = new (std::nothrow) std::uint8_t[buffer_bytes];
  *size = *buffer != nullptr ? buffer_bytes : 0;
  *max_records = 0;
}

LaunchStats::Record record_of(const KernelRecord& kernel) {
  const auto dims = [](int x, int y, int z) {
    return Dims{static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
  };
  return {kernel.name != nullptr ? kernel.name : "(no name)",
          {dims(kernel.gridX, kernel.gridY, kernel.gridZ), dims(kernel.blockX, kernel.blockY, kernel.blockZ),
           kernel.dynamicSharedMemory},
          {kernel.registersPerThread, kernel.staticSharedMemory},
          static_cast<double>(kernel.end - kernel.start) / 1000,
          kernel.graphId != 0};
}

}  // namespace

Recorder::Recorder(std::filesystem::path folder)
    // The process ID alone comes again after exec, and in another PID namespace.
    : folder_(std::move(folder)),
      name_(fmt::format("{}-{}", process_, Allowance::Clock::now().time_since_epoch().count())),
      tracing_(set_recording) {}

void Recorder::start() {
  recorder = this;
  AUTOTUNE_CALL_CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, read_buffer);
  tracing_.turn(true);
  (void)std::atexit([] { recorder->finish(); });

  // The program's signals must not land on our thread.
  const BlockedSignals blocked;
  std::thread(&Recorder::publish_regularly, this).detach();
}

void Recorder::begin_launch(std::uint32_t id, const LaunchCall* call) {
  const GpuModel& gpu = current_gpu().model;
  const bool needs_record = call == nullptr || with_stats([&](LaunchStats& stats) {
                              return stats.needs_timing(gpu, call->symbol, call->shape);
                            });
  launch_is_recorded = tracing_.begin(id, needs_record);
}

void Recorder::end_launch(std::uint32_t id, const LaunchCall* call, bool succeeded) {
  tracing_.end(id);
  const bool is_recorded = std::exchange(launch_is_recorded, true);
  if (call == nullptr || !succeeded) return;
  if (is_recorded) {
    ++expected_;
  } else {
    const GpuModel& gpu = current_gpu().model;
    with_stats([&](LaunchStats& stats) { stats.count_untimed(gpu, call->symbol, call->shape); });
  }
}

const std::vector<Gpu>& Recorder::gpus() {
  std::call_once(gpus_known_, [&] {
    std::vector<Gpu> found = device::visible_gpus();
    const std::scoped_lock lock(stats_mutex_);
    gpus_ = std::move(found);
  });
  return gpus_;
}

const Gpu& Recorder::current_gpu() {
  CUdevice device = 0;
  static const auto get_device = AUTOTUNE_IMPORT(driver(), cuCtxGetDevice);
  (void)get_device(&device);
  return gpus().at(static_cast<std::size_t>(device));
}

void Recorder::read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                           std::size_t /*size*/, std::size_t used) {
  const std::unique_ptr<std::uint8_t[]> owned(buffer);  // NOLINT(*-avoid-c-arrays)
  const auto next = AUTOTUNE_IMPORT(cupti(), cuptiActivityGetNextRecord);
  recorder->with_stats([&](LaunchStats& stats) {
    for (CUpti_Activity* any = nullptr; next(buffer, used, &any) == CUPTI_SUCCESS;) {
      if (any->kind != record_kind) continue;
      const auto& kernel = *reinterpret_cast<const KernelRecord*>(any);
      if (kernel.start == 0 || kernel.end < kernel.start || kernel.deviceId >= recorder->gpus_.size())
        continue;
      if (recorder->tracing_.is_stray(kernel.correlationId) ||
          record_of(kernel).symbol.starts_with(check_kernel_prefix))
        continue;
      stats.count(recorder->gpus_[kernel.deviceId], record_of(kernel));
      recorder->recorded_ += kernel.graphId == 0 ? 1 : 0;
    }
  });
}

void Recorder::warn(const std::string& text) {
  if (with_stats([&](LaunchStats& stats) { return stats.warn(text); })) publish();
}

void Recorder::flush() { (void)AUTOTUNE_IMPORT(cupti(), cuptiActivityFlushAll)(0); }

void Recorder::publish() try {
  const std::scoped_lock file_lock(file_mutex_);
  std::unique_lock lock(stats_mutex_);
  const std::int64_t missing = expected_ - recorded_;
  const bool has_changed = std::exchange(published_missing_, missing) != missing;
  if (std::exchange(is_published_, true) && !has_changed) return;
  Observation observation = stats_.observation();
  lock.unlock();
  if (missing > 0) {
    observation.warnings.push_back(fmt::format(
        "{} launch{} left no record: the process ended or faulted first, or it started a profiler of its own",
        missing, missing == 1 ? "" : "es"));
  }
  leave_observation(folder_, name_, observation);
} catch (const std::exception& error) {
  static std::once_flag once;
  std::call_once(once, [&] { warn_on_stderr(error.what()); });
}

void Recorder::publish_if_due() {
  if (!has_new_kernel_.exchange(false) && !allowance_.has_some()) return;
  const auto start = Allowance::Clock::now();
  flush();
  publish();
  allowance_.charge_since(start);
}

void Recorder::publish_regularly() {
  const OwnCalls own;
  for (Allowance::Clock::duration cost{};;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100) + 20 * cost);
    const std::scoped_lock lock(finish_mutex_);
    if (is_finished_) return;
    const auto start = Allowance::Clock::now();
    flush();
    publish();
    cost =
        std::min<Allowance::Clock::duration>(Allowance::Clock::now() - start, std::chrono::milliseconds(100));
  }
}

void Recorder::stop() {
  finish();
  tracing_.turn(false);
}

void Recorder::finish() {
  if (getpid() != process_) return;  // a forked child has our handlers, and none of our threads
  const OwnCalls own;
  const std::scoped_lock lock(finish_mutex_);
  if (std::exchange(is_finished_, true)) return;
  (void)AUTOTUNE_IMPORT(cupti(), cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  publish();
}

}  // namespace autotune::inject
