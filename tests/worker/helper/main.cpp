// A worker whose backend follows a script. Run with no argument, it is a tuner that waits on a hung worker.
#include <algorithm>
#include <csignal>
#include <thread>

#include "gpu/worker/supervisor.hpp"
#include "gpu/worker/worker.hpp"
#include "support/errors.hpp"
#include "support/folders.hpp"
#include "support/process.hpp"
#include "worker/script.hpp"

namespace autotune::test {
namespace {

class ScriptedBackend final : public Backend {
 public:
  ScriptedBackend(const device::GpuBackend::Options& options, device::GpuBackend::Watchdog watchdog)
      : device_(options.device), timer_(options.timer), watchdog_(std::move(watchdog)) {}

  GpuSession open() override {
    if (device_ == absent_device) throw Unavailable("there is no GPU {}", device_);
    if (device_ == crashing_device) _exit(5);
    return {.gpu = {.model = {"Scripted", 90, 4}},
            .timer = environment("WORKER_HAS_NO_CUPTI").empty() ? timer_ : Timer::graph,
            .free_bytes = UINT64_MAX,
            .warnings = {"a warning"}};
  }

  bool has_lost_context() override { return has_lost_context_; }
  Resources resources(int /*kernel*/) override { return {.registers = 16}; }
  int load(const KernelImage& image) override {
    entries_.push_back(image.entry);
    return static_cast<int>(entries_.size()) - 1;
  }

  std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) override {
    std::vector<int> blocks(calls.size());
    std::ranges::transform(calls, blocks.begin(), [](const KernelCall& call) { return 2048 / call.block.x; });
    return blocks;
  }
  int suggested_block(const KernelCall& /*call*/) override { return 768; }
  double copy_bandwidth() override { return 1000.5; }
  bool is_contended() override { return true; }

  Outcome prepare(const Workload& workload) override {
    workload_ = workload;
    return launch(workload.baseline);
  }
  Outcome check_drift() override { return launch(workload_.baseline); }

  void screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& /*method*/,
              const Sink& sink) override {
    for (const KernelCall& call : calls) sink(launch(call));
  }

  std::vector<Outcome> sample(const std::vector<KernelCall>& calls, const TimingMethod& /*method*/,
                              int rounds) override {
    std::vector<Outcome> outcomes;
    for (const KernelCall& call : calls) {
      outcomes.push_back(launch(call));
      outcomes.back().samples_us.assign(rounds, has_profiled_ ? 99 : 2.5);
    }
    return outcomes;
  }

  Counters count(const KernelCall& call, const TimingMethod& method) override {
    if (timer_ == Timer::cupti) throw Unavailable("CUPTI is tracing");
    if (method.cache == Cache::cold) return Backend::count(call, method);
    Counters counters{.dram_share = 0.5, .stalls = {{launch(call).reason, 0.25}}};
    has_profiled_ = true;
    return counters;
  }

 private:
  /// The outcome's reason shows which kernel ran, and on which workload.
  Outcome launch(const KernelCall& call) {
    watchdog_(act_of(call) == Act::slow ? 10 : 0);
    switch (act_of(call)) {
      case Act::slow: std::this_thread::sleep_for(Seconds(1.5 * timeout_seconds)); break;
      case Act::hang: std::this_thread::sleep_for(Seconds(30)); break;
      case Act::fault: throw device::KernelFault("an illegal address");
      case Act::bad_input: throw BadInput("cannot read x.npy");
      case Act::unknown_error: has_lost_context_ = true; throw Unavailable("error 9999");
      case Act::die_in_mid_message: (void)!write(3, "\xff\0\0\0\0\0\0\0part", 12); [[fallthrough]];
      case Act::crash: (void)std::raise(SIGKILL); break;
      default: break;
    }
    return {Status::ok, fmt::format("{} on {}", entries_.at(call.kernel), workload_.seed), {}};
  }

  int device_;
  Timer timer_;
  bool has_profiled_ = false;
  bool has_lost_context_ = false;
  device::GpuBackend::Watchdog watchdog_;
  std::vector<std::string> entries_;
  Workload workload_;
};

void wait_on_a_hung_worker() {
  exit_on_interrupt();
  const auto backend = supervise("/proc/self/exe", {}, Seconds(60));
  backend->open();
  attach_to_parent().send("open");
  backend->prepare({.baseline = call_that(Act::hang, backend->load({}))});
}

}  // namespace
}  // namespace autotune::test

int main(int argc, char** /*argv*/) {
  using namespace autotune;
  if (argc == 1) {
    test::wait_on_a_hung_worker();
    return 0;
  }
  Channel channel = attach_to_parent();
  serve_backend(channel, [](const auto& options, auto watchdog) {
    return std::make_unique<test::ScriptedBackend>(options, std::move(watchdog));
  });
}
