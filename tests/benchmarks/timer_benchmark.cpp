// Which timer ranks the configs of `add` as a real stream of launches does? The answer is the default timer.
//   for timer in graph cupti; do
//     autotune --kernel add --size 2^16 --size 2^20 --size 2^24 --fresh --timer $timer --json >$timer.json
//   done
//   timer_benchmark graph.json cupti.json
#include <array>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>

#include "contenders.hpp"
#include "statistics.hpp"

namespace autotune::benchmarks {
namespace {

constexpr int rounds = 7;

using Shape = std::pair<unsigned, unsigned>;  // blocks, and threads in each
using Times = std::map<Shape, double>;

/// What one timer said of one size.
struct SizeEvaluator {
  std::string timer;
  Times times;
  Shape pick;
};

Shape shape_of(const nlohmann::json& launch) { return {launch.at("grid").at(0), launch.at("block").at(0)}; }

std::map<std::size_t, std::vector<SizeEvaluator>> read_sweeps(
    const std::vector<std::filesystem::path>& files) {
  std::map<std::size_t, std::vector<SizeEvaluator>> by_size;
  for (const auto& file : files) {
    std::ifstream stream(file);
    if (!stream) throw std::runtime_error("cannot read " + file.string());
    const auto output = nlohmann::json::parse(stream);
    if (output.at("measured") != true) throw std::runtime_error(file.string() + " holds no measurements");
    for (const auto& result : output.at("results")) {
      SizeEvaluator evaluator{file.stem(), {}, shape_of(result.at("best"))};
      for (const auto& trial : result.at("trials")) {
        if (!trial.at("time_us").is_null()) evaluator.times.emplace(shape_of(trial), trial.at("time_us"));
      }
      by_size[result.at("size").at("n")].push_back(evaluator);
    }
  }
  return by_size;
}

Launch add_with(Shape shape, std::size_t n, const Workspace& memory) {
  if (n > Workspace::capacity) throw std::runtime_error("the largest size is 2^27");
  return [shape, n, a = memory.a(), b = memory.b(), sum = memory.out()](cudaStream_t stream) mutable {
    std::array<void*, 4> arguments{&n, static_cast<void*>(&a), static_cast<void*>(&b),
                                   static_cast<void*>(&sum)};
    return cudaLaunchKernel(add_kernel(), shape.first, shape.second, arguments.data(), 0, stream);
  };
}

/// Every launch that any sweep timed or picked, interleaved.
Times time_in_stream(const std::vector<SizeEvaluator>& evaluators, std::size_t n, const Workspace& memory) {
  std::map<Shape, std::vector<double>> samples;
  for (const SizeEvaluator& evaluator : evaluators) {
    samples.try_emplace(evaluator.pick);
    for (const auto& [shape, time] : evaluator.times) samples.try_emplace(shape);
  }
  StreamTimer timer;
  const int count = timer.calibrate(add_with(evaluators.front().pick, n, memory));
  for (int round = 0; round < rounds; ++round) {
    for (auto& [shape, taken] : samples)
      taken.push_back(timer.microseconds(add_with(shape, n, memory), count));
  }
  Times times;
  for (const auto& [shape, taken] : samples) times[shape] = median(taken);
  return times;
}

void print_row(std::size_t n, const SizeEvaluator& evaluator, const Times& in_stream) {
  double best = std::numeric_limits<double>::infinity();
  for (const auto& [shape, time] : in_stream) best = std::min(best, time);
  std::vector<double> claimed;
  std::vector<double> actual;
  for (const auto& [shape, time] : evaluator.times) {
    claimed.push_back(time);
    actual.push_back(in_stream.at(shape));
  }
  const double picked = in_stream.at(evaluator.pick);
  std::cout << "| " << n << " | " << evaluator.timer << " | " << claimed.size() << " | "
            << rank_correlation(claimed, actual) << " | " << evaluator.pick.first << " x "
            << evaluator.pick.second << " | " << picked << " | " << best << " | " << 100 * (picked / best - 1)
            << "% |\n";
}

void run(const std::vector<std::filesystem::path>& files) {
  const auto by_size = read_sweeps(files);
  const Workspace memory;
  std::cout << std::fixed << std::setprecision(2) << gpu_name() << "\n\n"
            << "| n | Timer | Launches | Rank correlation | Its pick | In a stream (us) | The best (us) | "
               "Slower by |\n"
            << "|--:|---|--:|--:|---|--:|--:|--:|\n";
  for (const auto& [n, evaluators] : by_size) {
    const Times in_stream = time_in_stream(evaluators, n, memory);
    for (const SizeEvaluator& evaluator : evaluators) print_row(n, evaluator, in_stream);
  }
}

}  // namespace
}  // namespace autotune::benchmarks

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::cerr
        << "usage: timer_benchmark FILE...\nEach file holds the output of `autotune --kernel add --json`.\n";
    return 2;
  }
  if (autotune::benchmarks::gpu_name().empty()) {
    std::cerr << "skipped: timer_benchmark needs a GPU\n";
    return autotune::benchmarks::exit_skipped;
  }
  autotune::benchmarks::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << "timer_benchmark: " << error.what() << '\n';
  return 1;
}
