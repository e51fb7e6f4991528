// Every built-in kernel, at its tuned sizes and between them: the looked-up launch against the usual ones.
//   kernel_benchmark --benchmark_out=kernels.json && scripts/speedups.py kernels.json
#include <benchmark/benchmark.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "checkout.hpp"
#include "contenders.hpp"
#include "statistics.hpp"

namespace autotune::benchmarks {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using Size = std::vector<int>;

constexpr int repetitions = 15;

/// One kernel at one size. Each repetition takes a sample of every contender, so that drift reaches all
/// alike.
class Race {
 public:
  Race(Contenders contenders, StreamTimer& timer) : timer_(&timer) {
    for (auto& [name, launch] : contenders) lanes_.push_back({name + "_us", std::move(launch)});
  }

  void operator()(benchmark::State& state) {
    for (Lane& lane : lanes_) {
      if (lane.count == 0) lane.count = timer_->calibrate(lane.launch);
    }
    while (state.KeepRunning()) {
      std::ranges::rotate(lanes_, lanes_.begin() + 1);
      for (const Lane& lane : lanes_)
        state.counters[lane.counter] = timer_->microseconds(lane.launch, lane.count);
      state.SetIterationTime(state.counters["tuned_us"] * 1e-6);
    }
  }

 private:
  struct Lane {
    std::string counter;
    Launch launch;
    int count = 0;
  };
  StreamTimer* timer_;
  std::vector<Lane> lanes_;
};

/// The built-in specs write a size as a number or as "2^N", and list its variables in the order of the axes.
Size size_from(const Json& variables) {
  Size size;
  for (const Json& value : variables) {
    size.push_back(value.is_string() ? 1 << std::stoi(value.get<std::string>().substr(2)) : value.get<int>());
  }
  return size;
}

/// `fraction` of the way from one size to another, by ratio.
Size between(Size from, const Size& to, double fraction) {
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    from[axis] = static_cast<int>(std::pow(from[axis], 1 - fraction) * std::pow(to[axis], fraction));
  }
  return from;
}

void register_kernel(const std::string& kernel, const Json& sizes, const Workspace& memory,
                     StreamTimer& timer) {
  const auto add = [&](const std::string& kind, const Size& size) {
    std::string name = kernel + '/' + kind;
    for (std::size_t axis = 0; axis < size.size(); ++axis)
      name += (axis == 0 ? '/' : 'x') + std::to_string(size[axis]);
    benchmark::RegisterBenchmark(name.c_str(), Race(contenders_for(kernel, size, memory), timer))
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond)
        ->Iterations(1)
        ->Repetitions(repetitions)
        ->ComputeStatistics("noise", noise)
        ->DisplayAggregatesOnly();
  };
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    add("tuned", size_from(sizes[i]));
    if (i + 1 == sizes.size()) break;
    // One on each side of the middle, so that both neighbours' winners serve a size that they never saw.
    for (const double fraction : {0.35, 0.65})
      add("between", between(size_from(sizes[i]), size_from(sizes[i + 1]), fraction));
  }
}

void run() {
  const Workspace memory;
  StreamTimer timer;
  const fs::directory_iterator files(checkout() / "kernels");
  for (const fs::path& file : std::set<fs::path>(begin(files), end(files))) {
    if (file.extension() != ".json") continue;
    const Json spec = Json::parse(std::ifstream(file));
    const std::string name = spec.at("name");
    if (!spec.contains("variants")) {
      register_kernel(name, spec.at("sizes"), memory, timer);
      continue;
    }
    for (const auto& variant : spec.at("variants").items()) {
      register_kernel(name + '.' + variant.key(), spec.at("sizes"), memory, timer);
    }
  }
  benchmark::AddCustomContext("gpu", gpu_name());
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}

}  // namespace
}  // namespace autotune::benchmarks

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  if (autotune::benchmarks::gpu_name().empty()) {
    std::cerr << "skipped: kernel_benchmark needs a GPU\n";
    return autotune::benchmarks::exit_skipped;
  }
  autotune::benchmarks::run();
} catch (const std::exception& error) {
  std::cerr << "kernel_benchmark: " << error.what() << '\n';
  return 1;
}
