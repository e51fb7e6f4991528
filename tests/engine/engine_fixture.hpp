// The engine with a scripted compiler and a scripted GPU.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/architectures.hpp"
#include "engine/tune.hpp"
#include "helpers/scratch.hpp"

namespace autotune::test {

/// One launch, as a script sees it.
struct Launched {
  std::int64_t n = 0;
  Dims grid;
  unsigned block = 0;
  Values params;
  TestData::Kind data = TestData::Kind::usual;
  std::int64_t shared_bytes = 0;
  bool in_race = false;
  TimingMethod method;

  [[nodiscard]] std::int64_t param(const std::string& name) const { return value_of(params, name).value(); }
  [[nodiscard]] std::int64_t threads() const { return std::int64_t{grid.x} * block; }
};

class FakeProvider final : public KernelProvider {
 public:
  const Compiled& function(const KernelConfig& config) override;
  bool confirm(std::span<const KernelConfig> configs) override;

  /// Changes what the compiler says of a function, which by default is a grid-stride loop.
  std::function<void(const KernelConfig&, Compiled&)> script = [](auto&&...) {};
  /// Whether nvcc makes other code of a function. Once that is found, every function is compiled again.
  std::function<bool(const KernelConfig&)> differs_under_nvcc = [](const KernelConfig&) { return false; };
  bool uses_nvcc = false;
  std::vector<Values> compiled;  // a function's "cubin" is its index here

 private:
  std::map<std::tuple<Values, int, bool>, Compiled> functions_;
};

class FakeBackend final : public Backend {
 public:
  explicit FakeBackend(FakeProvider& provider) : provider_(provider) {}

  GpuSession open() override { return session; }
  int load(const KernelImage& image) override { return std::stoi(image.cubin); }
  Resources resources(int /*kernel*/) override { return {.registers = 16}; }
  std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) override;
  int suggested_block(const KernelCall& /*call*/) override { return max_threads_per_block; }
  Outcome prepare(const Workload& workload) override;
  Outcome check_drift() override { return drift; }
  double copy_bandwidth() override { return 0; }
  bool is_contended() override { return false; }
  void screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
              const Sink& sink) override;
  std::vector<Outcome> sample(const std::vector<KernelCall>& calls, const TimingMethod& method,
                              int rounds) override;
  Counters count(const KernelCall& call, const TimingMethod& method) override;

  std::function<Status(const Launched&)> status = [](const Launched&) { return Status::ok; };
  std::function<double(const Launched&)> time_us = [](const Launched&) { return 10.0; };
  std::function<Counters(const Launched&)> counters;
  Outcome drift;
  WrittenRange written{-1, 1};  // by the baseline
  GpuSession session{describe_gpu("h100"), Timer::graph, std::uint64_t{64} << 30U};

  std::vector<Launched> screened;  // and timed
  std::vector<Launched> probed;
  int workloads = 0;
  double seconds = 0;  // It is the executor's clock, which each launch advances as the real backend's would.

 private:
  [[nodiscard]] Launched run_of(const KernelCall& call) const;
  Outcome launch(const Launched& run, int samples, int launches);

  FakeProvider& provider_;
  std::int64_t n_ = 0;
  TestData::Kind data_ = TestData::Kind::usual;
};

/// Tunes `k(int n, float* y)` at n = 2^20, with blocks of 64 to 512 and no caps.
class EngineFixture : public Scratch {
 protected:
  static constexpr std::int64_t n = 1 << 20;

  /// That spec, with a JSON merge patch.
  [[nodiscard]] Spec spec_with(const std::string& patch) const;
  [[nodiscard]] Job job_with(const std::string& patch);
  KernelProfile tune(const std::string& patch = "{}", const Journal& journal = {});

  /// Of the last size that was tuned.
  [[nodiscard]] const Trial& best() const { return reports.back().trials.at(reports.back().best); }
  [[nodiscard]] const Trial& trial_of(unsigned block) const;

  /// A script in which `block` takes half the time of the others.
  void favour(unsigned block) {
    backend.time_us = [block](const Launched& run) { return run.block == block ? 5.0 : 10.0; };
  }

  FakeProvider provider;
  FakeBackend backend{provider};
  std::vector<KernelConfig> hints;
  std::vector<SizeReport> reports;
  std::vector<KernelProfile> saved;
  std::vector<std::string> warnings;
  std::vector<std::pair<double, TuningStep>> steps;  // with the time of each
};

}  // namespace autotune::test
