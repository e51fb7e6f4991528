// What a lookup costs, beside cudaOccupancyMaxPotentialBlockSize, and what opening a profile costs.
#include <benchmark/benchmark.h>
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>

#include <autotune/lookup.hpp>
#include <tuned/add.hpp>

#include "contenders.hpp"
#include "copied_profile.hpp"

namespace autotune::benchmarks {
namespace {

constexpr int many = 1000;

/// Too many for a branch predictor to learn, spread by ratio over all the tuned sizes.
const std::vector<std::int64_t>& varied_sizes() {
  static const auto sizes = [] {
    std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): every run times the same sizes
    std::uniform_real_distribution<double> exponent(10, 28);
    std::vector<std::int64_t> values(std::size_t{1} << 16U);
    for (std::int64_t& value : values) value = std::llround(std::exp2(exponent(engine)));
    return values;
  }();
  return sizes;
}

/// Each call has a new size, and all that a launch would read of its result is used.
template <class Choose>
void time_choices(benchmark::State& state, Choose choose) {
  const auto& sizes = varied_sizes();
  while (state.KeepRunningBatch(std::ssize(sizes))) {
    for (const std::int64_t n : sizes) {
      const auto c = choose(n);
      auto used = c.grid.x + c.grid.y + c.grid.z + c.block.x + c.block.y + c.block.z + c.shared_bytes;
      benchmark::DoNotOptimize(used);
    }
  }
}

/// A baseline is cheaper to look up than a winner, so the label says which this was.
template <class Choose>
void time_lookups(benchmark::State& state, Choose choose) {
  state.SetLabel(to_string(choose(std::int64_t{1'000'000}).match));
  time_choices(state, choose);
}

void occupancy_api(benchmark::State& state) {
  struct Choice {
    Dims grid;
    Dims block;
    std::size_t shared_bytes = 0;
  };
  const auto choose = [kernel = add_kernel()](std::int64_t n) {
    int blocks = 0;
    int threads = 0;
    if (cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, kernel) != cudaSuccess) {
      throw std::runtime_error("cudaOccupancyMaxPotentialBlockSize failed");
    }
    return Choice{{static_cast<unsigned>((n + threads - 1) / threads)}, {static_cast<unsigned>(threads)}};
  };
  choose(1);  // starts the context and loads the kernel
  time_choices(state, choose);
}

void generated(benchmark::State& state) {
  time_lookups(state, [](std::int64_t n) { return tuned::add(n); });
}

void found(benchmark::State& state, int kernels) {
  const CopiedProfile profile(kernels);
  const Lookup lookup = find(CopiedProfile::name(kernels / 2), profile.folder());
  time_lookups(state, [&](std::int64_t n) { return lookup(n); });
}

void found_with_two_axes(benchmark::State& state) {
  const Lookup lookup = find("builtin::convolution_2d", (checkout() / "profiles").string());
  time_lookups(state, [&](std::int64_t n) { return lookup(n % 8192 + 1, n / 32768 + 1); });
}

/// A different kernel on each call, which is hardest on the CPU's cache.
void found_in_turn(benchmark::State& state) {
  const CopiedProfile profile(many);
  std::vector<Lookup> lookups;
  lookups.reserve(many);
  for (int i = 0; i < many; ++i) lookups.push_back(find(CopiedProfile::name(i), profile.folder()));
  time_lookups(state, [&, next = std::size_t{0}](std::int64_t n) mutable {
    next = next + 1 < lookups.size() ? next + 1 : 0;
    return lookups[next](n);
  });
}

void open_profile(benchmark::State& state) {
  while (state.KeepRunning()) {
    const CopiedProfile profile(many);  // a new folder each time, as a process reads each only once
    const auto start = std::chrono::steady_clock::now();
    Config config = find(CopiedProfile::name(many / 2), profile.folder())(1'000'000);
    benchmark::DoNotOptimize(config);
    state.SetIterationTime(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
}

/// Adds to each lookup's row how many times cheaper it is than the occupancy API, which runs first.
class RatioReporter : public benchmark::ConsoleReporter {
 public:
  RatioReporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& reports) override {
    std::vector<Run> runs = reports;
    for (Run& run : runs) {
      if (run.run_type != Run::RT_Iteration && run.aggregate_name != "median") continue;
      const std::string& name = run.run_name.function_name;
      if (name == "occupancy_api") api_time_ = run.GetAdjustedRealTime();
      if (api_time_ > 0 && name.starts_with("lookup/"))
        run.counters["times_cheaper"] = api_time_ / run.GetAdjustedRealTime();
    }
    ConsoleReporter::ReportRuns(runs);
  }

 private:
  double api_time_ = 0;
};

void run() {
  if (const std::string gpu = gpu_name(); gpu.empty()) {
    std::cerr << "skipped: occupancy_api needs a GPU, and without one every lookup gives the baseline\n";
  } else {
    benchmark::AddCustomContext("gpu", gpu);
    benchmark::RegisterBenchmark("occupancy_api", occupancy_api);
  }
  benchmark::RegisterBenchmark("lookup/generated", generated);
  benchmark::RegisterBenchmark("lookup/find/1_kernel", found, 1);
  benchmark::RegisterBenchmark("lookup/find/1000_kernels", found, many);
  benchmark::RegisterBenchmark("lookup/find/1000_kernels_in_turn", found_in_turn);
  benchmark::RegisterBenchmark("lookup/find/two_axes", found_with_two_axes);
  benchmark::RegisterBenchmark("open/1000_kernels", open_profile)
      ->UseManualTime()
      ->Iterations(5)
      ->Unit(benchmark::kMillisecond);
  RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
}

}  // namespace
}  // namespace autotune::benchmarks

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  autotune::benchmarks::run();
} catch (const std::exception& error) {
  std::cerr << "lookup_benchmark: " << error.what() << '\n';
  return 1;
}
