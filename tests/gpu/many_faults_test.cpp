#include <cuda_runtime_api.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <future>

#include "gpu/tuning.hpp"
#include "helpers/processes.hpp"
#include "support/channel.hpp"

namespace autotune::test {
namespace {

constexpr int faulting_configs = 50;
constexpr double mebibyte = 1U << 20U;

/// The least of each over a stretch of the sweep. A worker's own memory comes and goes; a leak lifts the
/// floor.
struct Floor {
  double host_mib = 1e9;
  double gpu_mib = 1e9;
  std::size_t descriptors = SIZE_MAX;
  std::size_t children = SIZE_MAX;
  int samples = 0;
};

/// By all processes.
double gpu_mib_used() {
  std::size_t free = 0;
  std::size_t total = 0;
  EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  return static_cast<double>(total - free) / mebibyte;
}

void sample(pid_t tuner, Floor& floor) {
  double pages = 0;
  double resident_pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", tuner)) >> pages >> resident_pages;
  std::error_code gone;
  const std::size_t descriptors =
      std::distance(fs::directory_iterator(fmt::format("/proc/{}/fd", tuner), gone), {});
  floor = {std::min(floor.host_mib, resident_pages * getpagesize() / mebibyte),
           std::min(floor.gpu_mib, gpu_mib_used()), std::min(floor.descriptors, descriptors),
           std::min(floor.children, children_of(tuner).size()), floor.samples + 1};
}

std::ptrdiff_t trials_so_far() {
  const auto journals = list_files(fs::path(std::getenv("XDG_CACHE_HOME")) / "autotune/journals", "");
  return journals.empty() ? 0 : std::ranges::count(read_file(journals.front()), '\n');
}

using ManyFaults = Tuning;

// It needs the GPU to itself.
TEST_F(ManyFaults, FiftyInOneSweepAreLabelledAndTakeNoMemory) {
  std::vector<int> blocks;
  blocks.reserve(faulting_configs + 3);
  for (int i = 1; i <= faulting_configs + 3; ++i) blocks.push_back(16 * i);  // 256, 512 and 768 are sound
  const auto arguments = prepare(elementwise(R"(
      const int mode = blockDim.x % 256 == 0 || i > 0 ? -1 : blockDim.x / 16 % 3;
      if (mode == 0) __trap();
      if (mode == 1) y[1LL << 36] = 0;
      if (mode == 2) atomicAdd(reinterpret_cast<int*>(reinterpret_cast<char*>(y) + blockDim.y), 1);  // misaligned
      if (blockDim.x != 512) __nanosleep(20000);
      if (i < n) y[i] = x[i];)"),
                                 fmt::format(R"({{"waves": [0], "block": {{"x": {}}}}})", blocks));

  const double gpu_mib_before = gpu_mib_used();
  const auto start = std::chrono::steady_clock::now();
  auto running = std::async(std::launch::async, [&] { return run_autotune(arguments); });
  Floor early;
  Floor late;
  while (running.wait_for(Seconds(0.005)) != std::future_status::ready) {
    const std::ptrdiff_t trials = trials_so_far();
    if (trials >= 5 && trials < 15) sample(children_of(getpid()).at(0), early);
    if (trials >= 40 && trials < 50) sample(children_of(getpid()).at(0), late);
  }
  const Seconds took = std::chrono::steady_clock::now() - start;
  const Json result = first_result(running.get());

  for (const int block : blocks)
    EXPECT_THAT(verdict_of(result, block), testing::StartsWith(block % 256 == 0 ? "ok" : "fault: ")) << block;
  EXPECT_EQ(result["best"]["block"][0], 512);

  ASSERT_GT(early.samples, 0);
  ASSERT_GT(late.samples, 0);
  EXPECT_TRUE(eventually([&] { return gpu_mib_used() <= gpu_mib_before + 8; }));
  fmt::print("{} faults in {:.1f} s. From trials 5-14 ({} samples) to trials 40-49 ({} samples):\n",
             faulting_configs, took.count(), early.samples, late.samples);
  fmt::print("  tuner: {:.2f} to {:.2f} MiB resident, {} to {} descriptors, {} to {} children\n",
             early.host_mib, late.host_mib, early.descriptors, late.descriptors, early.children,
             late.children);
  fmt::print("  GPU: {:.0f} to {:.0f} MiB; {:.0f} before the sweep and {:.0f} after\n", early.gpu_mib,
             late.gpu_mib, gpu_mib_before, gpu_mib_used());
#ifndef __SANITIZE_ADDRESS__  // which holds on to what is freed
  EXPECT_LE(late.host_mib, early.host_mib + 1);
#endif
  EXPECT_LE(late.gpu_mib, early.gpu_mib + 8);
  // A sample may fall between one worker and the next.
  EXPECT_LE(late.descriptors, early.descriptors + 1);
  EXPECT_LE(late.children, early.children + 1);
}

}  // namespace
}  // namespace autotune::test
