// autotune, on the GPUs that $SCRIPTED_GPUS lists, as "h100,h100,a100". Device N takes N + 1 times as long as
// device 0, and the one that $BUSY_GPU names cannot be opened. Block 128 is the fastest that is right,
// and $FAULTING_BLOCK faults. Each worker that opens a GPU adds its process ID to the file $WORKER_LOG.
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "cli/command_line.hpp"
#include "cli/output.hpp"
#include "compile/server.hpp"
#include "gpu/query.hpp"
#include "gpu/worker/worker.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace autotune::test {
namespace {

class ScriptedBackend final : public Backend {
 public:
  explicit ScriptedBackend(int device) : device_(device) {}

  Gpu identify() override { return device::visible_gpus().at(device_); }
  GpuSession open() override {
    // A GPU in exclusive mode allows one context, for as long as its process lives.
    if (const std::string file = environment("EXCLUSIVE_GPU"); !file.empty()) {
      context_.emplace(file, [] { throw Unavailable("it has a context already"); });
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
    }
    if (const std::string file = environment("WORKER_LOG"); !file.empty())
      std::ofstream(file, std::ios::app) << getpid() << '\n';
    if (environment("BUSY_GPU") == std::to_string(device_)) throw Unavailable("it is busy");
    return {.gpu = device::visible_gpus().at(device_), .free_bytes = UINT64_MAX};
  }
  bool can_leave_context() override { return !context_; }
  Resources resources(int /*kernel*/) override { return {.registers = 16}; }
  int load(const KernelImage& /*image*/) override { return 0; }
  std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) override {
    return std::vector(calls.size(), 2);
  }
  int suggested_block(const KernelCall& /*call*/) override { return max_threads_per_block; }
  Outcome prepare(const Workload& workload) override {
    least_threads_ = 0;
    Outcome outcome = launch(workload.baseline, 0);
    if (!workload.is_captured) return outcome;
    least_threads_ = thread_count(workload.baseline);
    outcome.written.assign(workload.buffers.size(), {0, 1});
    return outcome;
  }
  Outcome check_drift() override { return {}; }
  double copy_bandwidth() override { return 0; }
  bool is_contended() override { return false; }

  void screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
              const Sink& sink) override {
    for (const KernelCall& call : calls) sink(launch(call, method ? 2 : 0));
  }

  std::vector<Outcome> sample(const std::vector<KernelCall>& calls, const TimingMethod& /*method*/,
                              int rounds) override {
    std::vector<Outcome> outcomes(calls.size());
    std::ranges::transform(calls, outcomes.begin(),
                           [&](const KernelCall& call) { return launch(call, rounds); });
    return outcomes;
  }

  Counters count(const KernelCall& call, const TimingMethod& /*method*/) override {
    return {.achieved_occupancy = call.block.x / 1024.0};
  }

 private:
  static std::uint64_t thread_count(const KernelCall& call) {
    return call.grid.volume() * call.block.volume();
  }

  [[nodiscard]] Outcome launch(const KernelCall& call, std::size_t samples) const {
    if (std::to_string(call.block.x) == environment("FAULTING_BLOCK"))
      throw device::KernelFault("as scripted");
    if (call.block.x == 96 || thread_count(call) < least_threads_) return {Status::wrong, "as scripted", {}};
    const double time_us = 128 + std::abs(call.block.x - 128.0);
    return {Status::ok, {}, std::vector(samples, (device_ + 1) * time_us)};
  }

  int device_;
  std::uint64_t least_threads_ = 0;  // A captured kernel does one item in each thread.
  std::optional<FileLock> context_;
};

int run_program(const std::vector<std::string>& arguments) {
  if (arguments.at(0) == compile_server_command) {
    Channel channel = attach_to_parent();
    serve_compiles(channel);
    return 0;
  }
  if (arguments.at(0) == worker_command) {
    Channel channel = attach_to_parent();
    serve_backend(channel, [](const auto& options, const auto&) {
      return std::make_unique<ScriptedBackend>(options.device);
    });
    return 0;
  }
  cli::Options options;
  options.installation = Installation::of("/proc/self/exe");
  return cli::parse_command_line(arguments, options)(options);
}

}  // namespace
}  // namespace autotune::test

int main(int argc, char** argv) try {
  return autotune::test::run_program({argv + 1, argv + argc});
} catch (const std::exception& error) {
  autotune::cli::note(std::string("autotune: ") + error.what());
  return autotune::exit_status_of(error);
}
