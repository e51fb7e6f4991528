// Config::launch and Config::prepare, over a CUDA runtime that only takes notes.
#include <gmock/gmock.h>

#include <deque>
#include <map>

#include <autotune/detail/select.hpp>

#include "entries.hpp"
#include "profile/lookup/tables.hpp"

namespace autotune::test {
namespace {

constexpr int opt_in_bytes = 100'000;

struct Runtime {
  int max_threads = 1024;
  std::size_t static_shared_bytes = 0;
  int resident_blocks = 2;
  std::map<cudaFuncAttribute, int> attributes;
  std::vector<std::string> launches;
} runtime;

cudaError_t note(const char* kind, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes) {
  runtime.launches.push_back(std::string(kind) + ' ' + std::to_string(grid.x) + ' ' +
                             std::to_string(block.x) + ' ' + std::to_string(shared_bytes) +
                             " n=" + std::to_string(*static_cast<long*>(arguments[0])));
  return cudaSuccess;
}

void kernel(long /*n*/, const float* /*x*/) {}

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

class Launching : public testing::Test {
 protected:
  Launching() { runtime = {}; }

  /// Kept to the end, as a program's are: a thread remembers functions by their target.
  Config config(int n) {
    static std::deque<Tables> tables;
    static std::deque<detail::DeviceTable> targets;
    tables.emplace_back("k", entry.rule, entry.baseline.config, std::vector<StoredProfile>{{h100, entry}},
                        Reach::any);
    return detail::select(targets.emplace_back(detail::target_for(tables.back().kernel(), h100)), {n});
  }
  void launch(int n) { EXPECT_EQ(config(n).launch(kernel, nullptr, n, nullptr), cudaSuccess); }
  Winner& best() { return entry.sizes[0].winners[0]; }

  KernelProfile entry = elementwise({at(4096, winner({1024}))});
};

TEST_F(Launching, ConvertsTheArgumentsAndSkipsEmptyWork) {
  launch(0);
  launch(4096);
  EXPECT_THAT(runtime.launches, ElementsAre("plain 4 1024 0 n=4096"));
  EXPECT_THAT(runtime.attributes, IsEmpty());
}

TEST_F(Launching, FallsBackWhenTheFunctionAsBuiltTakesFewerThreads) {
  entry.rule.shared_bytes = "block_x * 4";
  runtime.max_threads = 512;
  launch(4096);
  EXPECT_THAT(runtime.launches, ElementsAre("plain 16 256 1024 n=4096"));
}

TEST_F(Launching, FallsBackWhenTheFunctionAsBuiltLeavesLessSharedMemory) {
  entry.rule.shared_bytes = "block_x * 64";
  best().max_shared_bytes = opt_in_bytes;
  runtime.static_shared_bytes = 40'000;
  launch(4096);
  EXPECT_THAT(runtime.launches, ElementsAre("plain 16 256 16384 n=4096"));
}

TEST_F(Launching, NeverGivesOneInstantiationTheLaunchOfAnother) {
  entry.rule.params = {"ITEMS"};
  entry.baseline.config.params = {{"ITEMS", 1}};
  best().config.params = {{"ITEMS", 4}};
  runtime.max_threads = 512;
  launch(4096);
  EXPECT_THAT(runtime.launches, ElementsAre("plain 4 1024 0 n=4096"));
}

TEST_F(Launching, ACooperativeGridFitsTheResidentBlocks) {
  entry.rule.cooperative = true;
  entry.baseline = {{{256}, 1}, 1};
  best().config.waves = 1;
  launch(1 << 20);
  runtime.resident_blocks = 1;
  launch(1 << 20);
  EXPECT_THAT(runtime.launches,
              ElementsAre("cooperative 264 1024 0 n=1048576", "cooperative 132 256 0 n=1048576"));
}

TEST_F(Launching, ACarveoutForOneSizeIsTakenBackAtAnother) {
  best().config.carveout = 50;
  entry.sizes.push_back(at(1 << 20, winner({512})));
  launch(4096);
  launch(1 << 20);
  EXPECT_THAT(runtime.attributes, ElementsAre(Pair(cudaFuncAttributePreferredSharedMemoryCarveout, -1)));
}

TEST_F(Launching, PrepareOptsInToSharedMemoryAndSetsTheCarveout) {
  entry.rule.shared_bytes = "block_x * 48";
  EXPECT_EQ(config(4096).prepare(kernel), cudaSuccess);
  EXPECT_THAT(runtime.attributes, IsEmpty());

  runtime.static_shared_bytes = 16;
  best().config.carveout = 50;
  EXPECT_EQ(config(4096).prepare(kernel), cudaSuccess);
  EXPECT_THAT(runtime.attributes,
              ElementsAre(Pair(cudaFuncAttributeMaxDynamicSharedMemorySize, opt_in_bytes - 16),
                          Pair(cudaFuncAttributePreferredSharedMemoryCarveout, 50)));
}

}  // namespace
}  // namespace autotune::test

using autotune::test::runtime;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  attributes->maxThreadsPerBlock = runtime.max_threads;
  attributes->sharedSizeBytes = runtime.static_shared_bytes;
  return cudaSuccess;
}
cudaError_t cudaFuncSetAttribute(const void* /*kernel*/, cudaFuncAttribute attribute, int value) {
  runtime.attributes[attribute] = value;
  return cudaSuccess;
}
cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attribute*/, int /*device*/) {
  *value = autotune::test::opt_in_bytes;
  return cudaSuccess;
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/,
                                                          int /*threads*/, size_t /*shared_bytes*/) {
  *blocks = runtime.resident_blocks;
  return cudaSuccess;
}
cudaError_t cudaLaunchKernel(const void* /*kernel*/, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t /*stream*/) {
  return autotune::test::note("plain", grid, block, arguments, shared_bytes);
}
cudaError_t cudaLaunchCooperativeKernel(const void* /*kernel*/, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t /*stream*/) {
  return autotune::test::note("cooperative", grid, block, arguments, shared_bytes);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
