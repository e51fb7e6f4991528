// The engine with a scripted compiler and a scripted GPU.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/tune.hpp"
#include "core/architectures.hpp"
#include "helpers/scratch.hpp"

namespace autotune::test {

/// One launch, as a script sees it.
struct Launched {
  std::int64_t n = 0;
  Dims grid;
  unsigned block = 0;
  Values params;
  TestData::Kind data = TestData::Kind::usual;
  bool in_race = false;
  Method method;

  [[nodiscard]] std::int64_t param(const std::string& name) const { return value_of(params, name).value(); }
  [[nodiscard]] std::int64_t threads() const { return std::int64_t{grid.x} * block; }
};

class FakeProgram final : public Program {
 public:
  const Compiled& function(const Setting& setting) override;
  bool confirm(std::span<const Setting> settings) override;

  /// Changes what the compiler says of a function, which by default is a grid-stride loop.
  std::function<void(const Setting&, Compiled&)> script = [](auto&&...) {};
  /// Whether nvcc makes other code of a function. Once that is found, every function is compiled again.
  std::function<bool(const Setting&)> differs_under_nvcc = [](const Setting&) { return false; };
  bool uses_nvcc = false;
  std::vector<Values> compiled;  // a function's "cubin" is its index here

 private:
  std::map<std::tuple<Values, int, bool>, Compiled> functions_;
};

class FakeBench final : public Bench {
 public:
  explicit FakeBench(FakeProgram& program) : program_(program) {}

  Session open() override { return session; }
  int load(const Image& image) override { return std::stoi(image.cubin); }
  std::vector<int> blocks_per_sm(const std::vector<Call>& calls) override;
  int suggested_block(const Call& /*call*/) override { return max_threads_per_block; }
  Outcome prepare(const Workload& workload) override;
  Outcome check_drift() override { return drift; }
  double copy_bandwidth() override { return 0; }
  bool is_contended() override { return false; }
  void screen(const std::vector<Call>& calls, const std::optional<Method>& method, const Sink& sink) override;
  std::vector<Outcome> sample(const std::vector<Call>& calls, const Method& method, int rounds) override;
  Counters count(const Call& call, const Method& method) override;

  std::function<Status(const Launched&)> status = [](const Launched&) { return Status::ok; };
  std::function<double(const Launched&)> time_us = [](const Launched&) { return 10.0; };
  std::function<Counters(const Launched&)> counters;
  Outcome drift;
  WrittenRange written{-1, 1};  // by the baseline
  Session session{describe_gpu("h100"), Timer::graph, std::uint64_t{64} << 30U};

  std::vector<Launched> screened;  // and timed
  std::vector<Launched> probed;
  int workloads = 0;

 private:
  [[nodiscard]] Launched run_of(const Call& call) const;
  [[nodiscard]] Outcome launch(const Launched& run, int samples) const;

  FakeProgram& program_;
  std::int64_t n_ = 0;
  TestData::Kind data_ = TestData::Kind::usual;
};

/// Tunes `k(int n, float* y)` at n = 2^20, with blocks of 64 to 512 and no caps.
class Rig : public Scratch {
 protected:
  static constexpr std::int64_t n = 1 << 20;

  /// That spec, with a JSON merge patch.
  [[nodiscard]] Spec spec_with(const std::string& patch) const;
  /// Returns the entry as it was last saved.
  Entry tune(const std::string& patch = "{}", const Journal& journal = {});

  /// Of the last size that was tuned.
  [[nodiscard]] const Trial& best() const { return reports.back().trials.at(reports.back().best); }
  [[nodiscard]] const Trial& trial_of(unsigned block) const;

  /// A script in which `block` takes half the time of the others.
  void favour(unsigned block) {
    bench.time_us = [block](const Launched& run) { return run.block == block ? 5.0 : 10.0; };
  }

  FakeProgram program;
  FakeBench bench{program};
  std::vector<Setting> hints;
  std::vector<SizeReport> reports;
  std::vector<Entry> saved;
  std::vector<std::string> warnings;
};

}  // namespace autotune::test
