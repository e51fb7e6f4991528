#include "gpu/worker/supervisor.hpp"

#include <map>

#include "gpu/worker/protocol.hpp"
#include "gpu/worker/worker.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"

namespace autotune {
namespace {

/// This is the timeout for all but a user's kernel: starting a context, loading, and filling buffers.
constexpr Seconds housekeeping = std::chrono::minutes(5);

/// The worker crashed or hung. `outcome` is the result to report for the kernel that it was running.
struct WorkerLost : std::exception {
  explicit WorkerLost(Status status, std::string reason) : outcome{status, std::move(reason), {}} {}
  Outcome outcome;
};

/// What a request needs of its worker. A worker that has profiled is never used for timing, so that nothing
/// which the profiler leaves behind can affect a measurement.
enum class Need : std::uint8_t { context, workload, profiler };

class Supervisor final : public Backend {
 public:
  Supervisor(std::filesystem::path program, device::GpuBackend::Options options, Seconds timeout,
             std::unique_ptr<HelperProcess> borrowed)
      : program_(std::move(program)), options_(std::move(options)), timeout_(timeout) {
    start(std::move(borrowed));
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  ~Supervisor() override {
    try {
      if (worker_ && worker_->is_borrowed() && is_open_ && ask(WorkerRequest::release).get<bool>())
        worker_->give_back();
    } catch (const std::exception&) {
      worker_.reset();
    }
  }

  Gpu identify() override {
    if (!gpu_) retry_if_lost([&] { ensure_identified(); });
    return gpu_.value();
  }

  GpuSession open() override {
    if (!session_) retry_if_lost([&] { ensure_worker(Need::context); });
    return session_.value();
  }

  int load(const KernelImage& image) override {
    images_.push_back(image);
    return static_cast<int>(images_.size()) - 1;
  }

  Resources resources(int kernel) override {
    return retry_if_lost([&] {
      return ensure_worker(Need::context).ask(WorkerRequest::resources, loaded(KernelCall{kernel}).kernel);
    });
  }

  std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) override {
    return retry_if_lost(
        [&] { return ensure_worker(Need::context).ask(WorkerRequest::blocks_per_sm, loaded(calls)); });
  }

  int suggested_block(const KernelCall& call) override {
    return retry_if_lost(
        [&] { return ensure_worker(Need::context).ask(WorkerRequest::suggested_block, loaded(call)); });
  }

  double copy_bandwidth() override {
    return retry_if_lost([&] { return ensure_worker(Need::workload).ask(WorkerRequest::copy_bandwidth); });
  }

  bool is_contended() override {
    return retry_if_lost([&] { return ensure_worker(Need::context).ask(WorkerRequest::is_contended); });
  }

  Outcome prepare(const Workload& workload) override try {
    workload_ = workload;
    retry_if_lost([&] { ensure_worker(Need::context).loaded(workload.baseline); });
    return send_workload();
  } catch (const WorkerLost& lost) {
    return lost.outcome;
  }

  Outcome check_drift() override {
    retry_if_lost([&] { ensure_worker(Need::workload); });
    try {
      return ask(WorkerRequest::check_drift);
    } catch (const WorkerLost& lost) {
      return lost.outcome;
    }
  }

  void screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
              const Sink& sink) override {
    for (auto next = calls.begin(); next != calls.end();) {
      const std::vector<KernelCall> rest =
          retry_if_lost([&] { return ensure_worker(Need::workload).loaded(std::vector(next, calls.end())); });
      try {
        exchange(wire::pack(WorkerRequest::screen, rest, method), [&](const Outcome& outcome) {
          ++next;
          sink(outcome);
        });
      } catch (const WorkerLost& lost) {
        if (next == calls.end()) return;
        ++next;
        sink(lost.outcome);
      }
    }
  }

  std::vector<Outcome> sample(const std::vector<KernelCall>& calls, const TimingMethod& method,
                              int rounds) override {
    const std::vector<KernelCall> ready_calls =
        retry_if_lost([&] { return ensure_worker(Need::workload).loaded(calls); });
    try {
      return ask(WorkerRequest::sample, ready_calls, method, rounds);
    } catch (const WorkerLost& lost) {
      if (calls.size() == 1) return {lost.outcome};
    }
    // The calls were interleaved, so the one that failed is unknown. Each now runs alone.
    std::vector<Outcome> outcomes;
    outcomes.reserve(calls.size());
    for (const KernelCall& call : calls) outcomes.push_back(sample({call}, method, rounds).front());
    return outcomes;
  }

  Counters count(const KernelCall& call, const TimingMethod& method) override {
    const KernelCall counted = retry_if_lost([&] { return ensure_worker(Need::profiler).loaded(call); });
    try {
      return ask(WorkerRequest::count, counted, method);
    } catch (const WorkerLost& lost) {
      throw Refusal("under the profiler, {}", lost.outcome.reason);
    }
  }

 private:
  void start(std::unique_ptr<HelperProcess> borrowed = nullptr) {
    worker_ = borrowed ? std::move(borrowed)
                       : std::make_unique<HelperProcess>(Command{{program_, std::string(worker_command)}});
    is_identified_ = false;
    is_open_ = false;
    is_prepared_ = false;
    worker_ids_.clear();
    const Timer timer = is_profiling_ ? Timer::graph : options_.timer;
    try {
      worker_->channel().send(
          wire::encode(wire::pack(WorkerRequest::identify, options_.device, timer, options_.library_dirs)));
    } catch (const ChannelClosed&) {
      return;  // The wait for the reply will report how the worker died.
    }
  }

  /// Starts a worker if there is none, and loads the workload into it if `need` asks for that.
  Supervisor& ensure_worker(Need need) {
    const bool wants_profiler = need == Need::profiler;
    // CUPTI does not profile and trace at once, so a worker that times with it cannot turn to profiling.
    if (is_profiling_ != wants_profiler && (is_profiling_ || options_.timer == Timer::cupti)) worker_.reset();
    is_profiling_ = wants_profiler;
    ensure_context();
    if (need != Need::context && !is_prepared_) {
      const Outcome outcome = send_workload();
      if (outcome.status != Status::ok)
        throw Refusal("the baseline passed once and then failed: {}", outcome.reason);
    }
    return *this;
  }

  void ensure_identified() {
    // A worker that died while idle is replaced now, so that the next config is not blamed.
    if (!worker_ || (is_identified_ && worker_->channel().is_closed())) start();
    if (!is_identified_) gpu_ = exchange(nullptr, {}).get<Gpu>();
    is_identified_ = true;
  }

  void ensure_context() {
    ensure_identified();
    if (!is_open_) {
      auto session = ask(WorkerRequest::open).get<GpuSession>();
      if (!session_) session_ = session;
      // Times from two timers cannot be compared, so every later worker must use the first one's.
      options_.timer = session_->timer;
      if (!is_profiling_ && session.timer != options_.timer) {
        worker_.reset();
        throw Unavailable("a new GPU worker could not start the CUPTI timer; tune again with --timer graph");
      }
    }
    is_open_ = true;
  }

  Outcome send_workload() {
    constexpr int most_workers = 5;
    for (int workers = 1;; ++workers) {
      try {
        Workload workload = workload_.value();
        workload.baseline = loaded(workload.baseline);
        is_prepared_ = false;
        Outcome outcome = ask(WorkerRequest::prepare, workload);
        is_prepared_ = outcome.status == Status::ok;
        return outcome;
      } catch (const device::AddressesTaken& error) {
        if (workers == most_workers) return {Status::unlaunchable, error.what(), {}};
        ensure_context();
      }
    }
  }

  /// Loads the call's kernel into the current worker if needed, and returns the call with that worker's id.
  KernelCall loaded(KernelCall call) {
    if (!worker_ids_.contains(call.kernel)) {
      const int id = ask(WorkerRequest::load, images_.at(call.kernel));
      worker_ids_[call.kernel] = id;
    }
    call.kernel = worker_ids_[call.kernel];
    return call;
  }

  std::vector<KernelCall> loaded(std::vector<KernelCall> calls) {
    for (KernelCall& call : calls) call = loaded(std::move(call));
    return calls;
  }

  /// Runs a step whose failure is no config's fault. If the worker dies, the step is retried once in a new
  /// one.
  template <class Step>
  std::invoke_result_t<Step> retry_if_lost(Step step) {
    for (int attempt = 0;; ++attempt) {
      try {
        return step();
      } catch (const WorkerLost& lost) {
        if (attempt > 0)
          throw Unavailable("the GPU worker keeps failing with no config on trial: {}", lost.outcome.reason);
      }
    }
  }

  template <class... Arguments>
  wire::Value ask(WorkerRequest request, const Arguments&... arguments) {
    return exchange(wire::pack(request, arguments...), {});
  }

  [[nodiscard]] Seconds launch_timeout() const {
    const bool is_shortened = workload_ && workload_->timeout_seconds > 0;
    return is_shortened ? std::min(timeout_, Seconds(workload_->timeout_seconds)) : timeout_;
  }

  /// Sends `request`, unless it is null, and waits for the final reply.
  wire::Value exchange(const wire::Value& request, const Sink& on_item) try {
    if (!request.is_null()) worker_->channel().send(wire::encode(request));
    for (Seconds patience = housekeeping;;) {
      const auto message = worker_->channel().receive(patience);
      if (!message)
        throw WorkerLost(Status::timeout, fmt::format("it did not finish in {:.3g} s", patience.count()));
      const wire::Value reply = wire::decode(*message);
      const wire::Value& value = reply.at(1);
      patience = housekeeping;
      switch (reply.at(0).get<Reply>()) {
        case Reply::running: patience = launch_timeout() + Seconds(4 * value.get<double>()); break;
        case Reply::item: on_item(value); break;
        case Reply::done: return value;
        case Reply::fault: throw WorkerLost(Status::fault, value);
        case Reply::addresses_taken: throw device::AddressesTaken(value.get<std::string>());
        case Reply::refusal: throw Refusal("{}", value.get<std::string>());
        case Reply::bad_input: throw BadInput("{}", value.get<std::string>());
        case Reply::unavailable: throw Unavailable("{}", value.get<std::string>());
      }
    }
  } catch (const ChannelClosed&) {
    const std::string cause = worker_->cause_of_death();
    worker_.reset();
    throw WorkerLost(Status::fault, "the worker process ended with " + cause);
  } catch (...) {
    worker_.reset();  // The worker may be in the middle of a request.
    throw;
  }

  std::filesystem::path program_;
  device::GpuBackend::Options options_;
  Seconds timeout_;
  std::optional<Gpu> gpu_;
  std::optional<GpuSession> session_;
  std::vector<KernelImage> images_;
  std::optional<Workload> workload_;

  std::unique_ptr<HelperProcess> worker_;
  bool is_identified_ = false;
  bool is_open_ = false;
  bool is_prepared_ = false;
  bool is_profiling_ = false;
  std::map<int, int> worker_ids_;
};

}  // namespace

std::unique_ptr<Backend> supervise(const std::filesystem::path& program,
                                   const device::GpuBackend::Options& options, Seconds timeout,
                                   std::unique_ptr<HelperProcess> borrowed) {
  return std::make_unique<Supervisor>(program, options, timeout, std::move(borrowed));
}

}  // namespace autotune
