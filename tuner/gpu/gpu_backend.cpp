#include "gpu/gpu_backend.hpp"

#include <cuda_runtime.h>

#include <algorithm>
#include <fstream>

#include "core/burst_length.hpp"
#include "core/verdict.hpp"
#include "gpu/query.hpp"
#include "support/errors.hpp"
#include "support/out_of_memory.hpp"

namespace autotune::device {
namespace {

std::size_t l2_bytes() { return static_cast<std::size_t>(attribute(cudaDevAttrL2CacheSize)); }

}  // namespace

GpuBackend::GpuBackend(Options options, Watchdog watchdog)
    : options_(std::move(options)), watchdog_(std::move(watchdog)) {}

Gpu GpuBackend::identify() {
  if (!gpu_) gpu_ = pick(visible_gpus(), options_.device);
  return *gpu_;
}

// An error that ends a context comes back from every later call, and no other error does.
bool GpuBackend::has_lost_context() {
  const cudaError_t status = stream_ ? cudaStreamQuery(stream_.get()) : cudaSuccess;
  return status != cudaSuccess && status != cudaErrorNotReady &&
         status != cudaErrorStreamCaptureUnsupported && status != cudaErrorStreamCaptureInvalidated;
}

bool GpuBackend::can_leave_context() {
  // A context grows its stacks for a kernel that needs more than the default, and never shrinks them.
  constexpr std::int64_t default_stack_bytes = 1024;
  const auto grows_stacks = [](const Function& function) {
    return function.resources().local_bytes > default_stack_bytes;
  };
  return stream_ && !profiler_ && options_.timer != Timer::cupti && !has_lost_context() &&
         attribute(cudaDevAttrComputeMode) == cudaComputeModeDefault &&
         std::ranges::none_of(functions_, grows_stacks);
}

GpuSession GpuBackend::open() {
  GpuSession session;
  session.gpu = identify();
  AUTOTUNE_CUDA(cudaSetDevice(options_.device));
  stream_ = make_stream();
  start_ = make_event();
  stop_ = make_event();
  try {
    if (options_.timer == Timer::cupti) timer_ = make_cupti_timer(stream_.get(), options_.library_dirs);
    session.timer = options_.timer;
  } catch (const Unavailable& error) {
    session.warnings.push_back(
        fmt::format("cannot time with CUPTI ({}); timing with events instead", error.what()));
  }
  if (!timer_) timer_ = make_graph_timer(stream_.get());

  std::size_t free = 0;
  std::size_t total = 0;
  AUTOTUNE_CUDA(cudaMemGetInfo(&free, &total));
  if (session.gpu.shares_host_memory) {
    std::ifstream meminfo("/proc/meminfo");
    free = std::max(free, available_host_bytes(meminfo));
  }
  session.free_bytes = free - std::min(free, 2 * l2_bytes());  // less what evict_l2 may take
  return session;
}

int GpuBackend::load(const KernelImage& image) {
  functions_.emplace_back(image);
  return static_cast<int>(functions_.size()) - 1;
}

std::vector<int> GpuBackend::blocks_per_sm(const std::vector<KernelCall>& calls) {
  std::vector<int> blocks(calls.size());
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const KernelCall& call = calls[i];
    AUTOTUNE_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks[i], functions_.at(call.kernel).configured_for(call), static_cast<int>(call.block.volume()),
        static_cast<std::size_t>(call.shared_bytes)));
    const Dims cluster = resources(call.kernel).cluster;
    if (!call.cooperative || cluster == Dims{} || blocks[i] == 0) continue;
    // An SM may hold fewer blocks that are in clusters.
    const cudaLaunchConfig_t config{cluster, call.block, static_cast<std::size_t>(call.shared_bytes)};
    int clusters = 0;
    AUTOTUNE_CUDA(
        cudaOccupancyMaxActiveClusters(&clusters, functions_.at(call.kernel).configured_for(call), &config));
    const auto each = static_cast<std::int64_t>(cluster.volume());
    const std::int64_t sms = detail::sms_for_clusters(attribute(cudaDevAttrMultiProcessorCount), each);
    blocks[i] = std::min(blocks[i], static_cast<int>(clusters * each / sms));
  }
  return blocks;
}

int GpuBackend::suggested_block(const KernelCall& call) {
  int grid = 0;
  int block = 0;
  AUTOTUNE_CUDA(cudaOccupancyMaxPotentialBlockSize(&grid, &block,
                                                   functions_.at(call.kernel).configured_for(call),
                                                   static_cast<std::size_t>(call.shared_bytes)));
  return block;
}

BoundCall GpuBackend::bind(const KernelCall& call) {
  return {call, functions_.at(call.kernel), buffers_, textures_.value(), stream_.get()};
}

GpuBackend::Checked GpuBackend::run(const BoundCall& call, std::uint64_t turn,
                                    const std::function<std::string()>& judge) {
  call.reset(true);
  if (call.uses_shared_memory()) fill_shared_memory(stale_shared_word(turn), stream_.get());
  watchdog_(0);
  AUTOTUNE_CUDA(cudaEventRecord(start_.get(), stream_.get()));
  if (const cudaError_t status = call.launch(); status != cudaSuccess) {
    if (has_lost_context()) throw KernelFault(cudaGetErrorString(status));
    (void)cudaGetLastError();
    return {{Status::unlaunchable, cudaGetErrorString(status), {}}};
  }
  AUTOTUNE_CUDA(cudaEventRecord(stop_.get(), stream_.get()));
  call.fetch_outputs();
  std::string wrong = judge();
  const Status status = wrong.empty() ? Status::ok : Status::wrong;
  return {{status, std::move(wrong), {}}, elapsed_us(start_, stop_)};
}

GpuBackend::Checked GpuBackend::verify(const BoundCall& call) {
  return run(call, random_bits(0, checked_launches_++), [&] { return verifier_.value().check(call.call()); });
}

void GpuBackend::fill_buffers(const Workload& workload) {
  textures_.reset();
  const auto count = [&](std::size_t i) { return static_cast<std::size_t>(baseline_.counts[i]); };
  bool can_refill = buffers_.size() == workload.buffers.size();
  for (std::size_t i = 0; i < buffers_.size() && can_refill; ++i)
    can_refill = buffers_[i].can_become(workload.buffers[i], count(i));
  if (!can_refill) {
    buffers_.clear();
    fixed_memory_ = {};
    fixed_memory_ = FixedMemory(kept_addresses(workload));
  }
  for (std::size_t i = 0; i < workload.buffers.size(); ++i) {
    if (can_refill) {
      buffers_[i].refill(workload.buffers[i], random_bits(workload.seed, i), workload.data);
    } else {
      buffers_.emplace_back(workload.buffers[i], count(i), random_bits(workload.seed, i), workload.data,
                            stream_.get());
    }
  }
  textures_.emplace(workload.textures, buffers_);
}

GpuBackend::Checked GpuBackend::confirm_replay(const BoundCall& baseline, bool is_probe) {
  Verifier& verifier = verifier_.value();
  Checked repeat;
  for (std::uint64_t turn = 1; turn <= 2 && repeat.outcome.status == Status::ok; ++turn)
    repeat = run(baseline, turn, [&] { return verifier.check_repeat(baseline_); });
  if (repeat.outcome.status == Status::wrong) {
    repeat.outcome.reason =
        fmt::format("its own launch does not repeat, as with a race or with an order that atomics decide: {}",
                    repeat.outcome.reason);
  } else if (const std::string wrong = is_probe ? "" : verifier.check_captured_result(); !wrong.empty()) {
    repeat.outcome = {Status::wrong, "its replay differs from what the program's own launch wrote: " + wrong};
  }
  return repeat;
}

Outcome GpuBackend::prepare(const Workload& workload) {
  verifier_.reset();
  baseline_ = workload.baseline;
  fill_buffers(workload);
  Verifier& verifier = verifier_.emplace(buffers_, workload.data.kind, stream_.get());

  const BoundCall baseline = bind(baseline_);
  const Checked first =
      run(baseline, 0, [&] { return verifier.adopt(baseline_, workload.is_probe || workload.is_captured); });
  if (first.outcome.status != Status::ok) return first.outcome;
  Checked second = workload.is_captured ? confirm_replay(baseline, workload.is_probe)
                                        : run(baseline, 1, [&] { return verifier.check(baseline_); });
  if (second.outcome.status == Status::wrong && !workload.is_captured) {
    second.outcome.reason = fmt::format(
        "it does not repeat its own output: {}; if that is rounding in atomics, set \"rtol\" or \"atol\"; if "
        "an atomic decides the order of the output, set \"compare\": \"unordered\"; "
        "otherwise look for a race{}",
        second.outcome.reason,
        baseline.uses_shared_memory() ? ", or for shared memory that this block leaves unwritten" : "");
  }
  second.outcome.written = verifier.written();
  fastest_us_ = baseline_us_ = std::min(first.rough_us, second.rough_us);
  if (second.outcome.status == Status::ok) second.outcome.samples_us = {baseline_us_};
  return second.outcome;
}

void GpuBackend::evict_l2() {
  const std::size_t bytes = 2 * l2_bytes();
  if (!eviction_) {
    eviction_ = make_device_array<std::byte>(bytes);
    AUTOTUNE_CUDA(cudaMemsetAsync(eviction_.get(), 0, bytes, stream_.get()));
  }
  evict(eviction_.get(), bytes, stream_.get());
}

void GpuBackend::enqueue(const std::vector<Burst>& bursts, std::size_t index, Cache cache) {
  bursts[index].call->reset(false);
  if (cache == Cache::cold) evict_l2();
  timer_->enqueue(index);
}

// The baseline is timed on fresh data and on its own output. L2 is emptied for both, so only the data
// differs.
Outcome GpuBackend::check_drift() {
  const bool can_drift = std::ranges::any_of(buffers_, [](const DeviceBuffer& buffer) {
    return buffer.description().is_written() && buffer.description().data.kind != Data::Kind::poison;
  });
  if (!can_drift) return {};

  const int samples = drift_samples(baseline_us_);
  const int launches = static_cast<int>(std::clamp(5000 / baseline_us_, 1.0, double{longest_burst}));
  const BoundCall baseline = bind(baseline_);
  const std::vector<Burst> once{{&baseline, 1}};
  timer_->begin(once);
  watchdog_((launches + 2 * samples) * baseline_us_ / 1e6);
  for (int i = 0; i < samples; ++i) enqueue(once, 0, Cache::cold);
  const Timing fresh = autotune::summarize(timer_->collect());
  for (int i = 0; i < launches; ++i) AUTOTUNE_CUDA(baseline.launch());
  for (int i = 0; i < samples; ++i) {
    evict_l2();
    timer_->enqueue(0);
  }
  const Timing drifted = autotune::summarize(timer_->collect());

  // An index that the kernel rewrote, or a counter that kept rising, may have sent it out of bounds.
  const bool has_strayed = !verifier_.value().check_bounds(baseline_).empty();
  for (const DeviceBuffer& buffer : buffers_) buffer.repair();
  if (has_strayed) return {Status::wrong, "on its own output it writes out of bounds"};
  if (!differs_by_drift(fresh, drifted)) return {};
  return {
      Status::wrong,
      fmt::format("{:.1f} us on fresh data and {:.1f} us on its own output", fresh.time_us, drifted.time_us),
      {}};
}

double GpuBackend::copy_bandwidth() {
  const auto bytes_of = [](const DeviceBuffer& buffer) { return buffer.bytes(buffer.capacity()); };
  const auto largest = std::ranges::max_element(buffers_, {}, bytes_of);
  if (largest == buffers_.end() || bytes_of(*largest) < 2 * l2_bytes()) return 0;
  constexpr int copies = 4;
  largest->reset();
  AUTOTUNE_CUDA(cudaEventRecord(start_.get(), stream_.get()));
  for (int i = 0; i < copies; ++i) largest->reset();
  AUTOTUNE_CUDA(cudaEventRecord(stop_.get(), stream_.get()));
  AUTOTUNE_CUDA(cudaStreamSynchronize(stream_.get()));
  return 2.0 * copies * static_cast<double>(bytes_of(*largest)) / elapsed_us(start_, stop_) / 1000;
}

bool GpuBackend::is_contended() {
  constexpr unsigned long long shortest_time_slice_ns = 100'000;
  const auto gap = make_device_array<unsigned long long>(1);
  unsigned long long longest_gap_ns = 0;
  watch_for_preemption(gap.get(), stream_.get());
  copy(&longest_gap_ns, gap.get(), sizeof longest_gap_ns, stream_.get());
  AUTOTUNE_CUDA(cudaStreamSynchronize(stream_.get()));
  return longest_gap_ns > shortest_time_slice_ns;
}

void GpuBackend::screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
                        const Sink& sink) {
  for (const KernelCall& call : calls) {
    const BoundCall bound = bind(call);
    auto [outcome, rough_us] = verify(bound);
    if (method && outcome.status == Status::ok && rough_us > very_long_launch_us) {
      outcome.samples_us = {rough_us};
    } else if (method && outcome.status == Status::ok) {
      const std::vector<Burst> burst{
          {&bound, burst_length(*method, screening_burst_us(baseline_us_), baseline_us_, rough_us)}};
      const int samples = screening_samples(burst[0].launches, rough_us, fastest_us_);
      fastest_us_ = std::min(fastest_us_, rough_us);
      timer_->begin(burst);
      watchdog_(samples * burst[0].launches * rough_us / 1e6);
      for (int i = 0; i < samples; ++i) enqueue(burst, 0, method->cache);
      outcome.samples_us = timer_->collect();
      if (samples > 1) outcome.samples_us.erase(outcome.samples_us.begin());
    }
    sink(outcome);
  }
}

std::vector<Outcome> GpuBackend::sample(const std::vector<KernelCall>& calls, const TimingMethod& method,
                                        int rounds) {
  for (const KernelCall& call : calls) (void)bind(call);  // Buffers grow now, so none moves later.
  std::vector<Outcome> outcomes;
  std::deque<BoundCall> ready_calls;
  std::vector<std::size_t> outcome_index;
  std::vector<double> rough_us;
  for (const KernelCall& call : calls) {
    const BoundCall bound = bind(call);
    const Checked checked = verify(bound);
    outcomes.push_back(checked.outcome);
    if (checked.outcome.status != Status::ok) continue;
    ready_calls.push_back(bound);
    outcome_index.push_back(outcomes.size() - 1);
    rough_us.push_back(checked.rough_us);
  }
  if (ready_calls.empty()) return outcomes;

  const double fastest_us = std::ranges::min(rough_us);
  std::vector<Burst> bursts;
  double round_seconds = 0;
  for (std::size_t i = 0; i < ready_calls.size(); ++i) {
    bursts.push_back({&ready_calls[i], burst_length(method, racing_burst_us, fastest_us, rough_us[i])});
    round_seconds += bursts[i].launches * rough_us[i] / 1e6;
  }
  timer_->begin(bursts);
  // Round -1 warms the graphs and the cache. The order rotates and reverses, so no call keeps its place.
  for (int round = fastest_us > long_launch_us ? 0 : -1; round < rounds; ++round) {
    const auto nth = [&](std::size_t i) {
      return (round % 2 == 0 ? i + round : 2 * bursts.size() + round - i) % bursts.size();
    };
    watchdog_(round_seconds);
    for (std::size_t i = 0; i < bursts.size(); ++i) enqueue(bursts, nth(i), method.cache);
    const std::vector<double> samples = timer_->collect();
    for (std::size_t i = 0; i < bursts.size() && round >= 0; ++i)
      outcomes[outcome_index[nth(i)]].samples_us.push_back(samples[i]);
  }
  return outcomes;
}

Counters GpuBackend::count(const KernelCall& call, const TimingMethod& method) {
  constexpr double profiler_seconds = 5;  // This allows for CUPTI's own work in the timeout.
  if (!profiler_) profiler_ = std::make_unique<RangeProfiler>(options_.library_dirs);
  const BoundCall bound = bind(call);
  const Checked checked = verify(bound);  // This also loads the kernel and fills its symbols.
  if (checked.outcome.status != Status::ok)
    throw Refusal("the launch failed this time: {}", checked.outcome.reason);

  const auto expect_pass = [&] { watchdog_(profiler_seconds + 2 * checked.rough_us / 1e6); };
  const auto set_up = [&] {
    expect_pass();
    bound.reset(false);
    if (method.cache == Cache::cold) {
      evict_l2();
    } else if (!method.restore_each_launch) {
      AUTOTUNE_CUDA(bound.launch());  // In a timed burst, the previous launch warms the cache.
    }
    AUTOTUNE_CUDA(cudaStreamSynchronize(stream_.get()));
  };
  expect_pass();
  return profiler_->count(set_up, [&] {
    AUTOTUNE_CUDA(bound.launch());
    AUTOTUNE_CUDA(cudaStreamSynchronize(stream_.get()));
  });
}

}  // namespace autotune::device
