#include "core/occupancy.hpp"

#include "core/architectures.hpp"
#include "helpers/matchers.hpp"
#include "helpers/property.hpp"
#include "support/errors.hpp"

namespace autotune::test {
namespace {

using testing::FieldsAre;

Occupancy on_h100(const Resources& kernel, Dims block, std::int64_t shared_bytes = 0, int carveout = -1) {
  return occupancy_of(describe_gpu("h100"), kernel, block, shared_bytes, carveout);
}

auto fits(int blocks, double fraction, const char* limiter) {
  return FieldsAre(blocks, fraction, limiter, "");
}

template <class... Parts>
auto is_blocked(const char* limiter, const Parts&... reason) {
  return FieldsAre(0, 0, limiter, mentions(reason...));
}

TEST(Occupancy, NamesEachLimiter) {
  EXPECT_THAT(on_h100({32}, {256}), fits(8, 1, "warps"));
  EXPECT_THAT(on_h100({32}, {32}), fits(32, 0.5, "blocks"));
  EXPECT_THAT(on_h100({64}, {256}), fits(4, 0.5, "registers"));
  EXPECT_THAT(on_h100({32}, {256}, 64 << 10), fits(3, 0.375, "shared_memory"));
  EXPECT_THAT(on_h100({.registers = 32, .barriers = 16}, {128}), fits(4, 0.25, "barriers"));
}

TEST(Occupancy, APartWarpCountsAsAWholeOne) {
  EXPECT_THAT(on_h100({32}, {5, 13, 3}), fits(9, 63.0 / 64, "warps"));
}

TEST(Occupancy, ASmallCarveoutHoldsFewerBlocks) {
  EXPECT_THAT(on_h100({32}, {256}, 15 << 10, 100), fits(8, 1, "warps"));
  EXPECT_THAT(on_h100({32}, {256}, 15 << 10, 0), fits(1, 0.125, "shared_memory"));
}

TEST(Occupancy, SaysWhyABlockCannotLaunch) {
  EXPECT_THAT(on_h100({.registers = 32, .max_threads = 128}, {160}), is_blocked("launch_bounds", "128"));
  EXPECT_THAT(on_h100({100}, {512}), fits(1, 0.25, "registers"));
  EXPECT_THAT(on_h100({100}, {544}), is_blocked("registers", "544 threads of 100 registers"));
  EXPECT_THAT(on_h100({32}, {32, 33}), is_blocked("threads", "1024"));
  EXPECT_THAT(on_h100({32}, {1, 1, 65}), is_blocked("threads", "64 along z"));
  EXPECT_THAT(on_h100({32}, {0}), is_blocked("threads", "at least one"));
  EXPECT_THAT(on_h100({32, 1024}, {32}, (226 << 10) + 1), is_blocked("shared_memory", "232448"));
  EXPECT_THAT(on_h100({32}, {32}, INT64_MAX), is_blocked("shared_memory", "232448"));
}

TEST(Occupancy, ImpossibleRequestsAreBadInput) {
  EXPECT_THAT([] { return on_h100({32}, {32}, -1); }, fails_with<BadInput>("-1 bytes"));
  EXPECT_THAT([] { return on_h100({32}, {32}, 0, 101); }, fails_with<BadInput>("101"));
}

RC_GTEST_PROP(Occupancy, ResidentBlocksFitTheSmAndMoreDemandNeverFitsMore, ()) {
  const Gpu gpu = describe_gpu(*rc::gen::element<std::string>("t4", "a100", "l4", "h100", "b200", "rtx5090"));
  const auto up_to = [](int most) { return *rc::gen::resize(100, rc::gen::inRange(1, most + 1)); };
  const int registers = up_to(254);
  const int threads = up_to(1024);
  const std::int64_t shared_bytes = up_to(100 << 10);
  const auto blocks = [&](int r, int t, std::int64_t s) {
    return occupancy_of(gpu, {r}, {static_cast<unsigned>(t)}, s).blocks_per_sm;
  };
  const int resident = blocks(registers, threads, shared_bytes);
  RC_ASSERT(resident * threads <= gpu.max_threads_per_sm);
  RC_ASSERT(resident * threads * registers <= gpu.registers_per_sm);
  RC_ASSERT(resident * shared_bytes <= gpu.shared_bytes_per_sm);
  RC_ASSERT(blocks(registers + 1, threads, shared_bytes) <= resident);
  RC_ASSERT(blocks(registers, threads + 32, shared_bytes) <= resident);
  RC_ASSERT(blocks(registers, threads, shared_bytes + 1000) <= resident);
}

TEST(NewerGpu, GetsAnOccupancyFromItsOwnLimits) {
  Gpu gpu = describe_gpu("rtx5090");
  gpu.model.compute_capability = 170;
  EXPECT_THAT(occupancy_of(gpu, {.registers = 32}, {256}, 0, -1), fits(6, 1, "warps"));
  EXPECT_THAT(occupancy_of(gpu, {.registers = 32}, {256}, 40'000, -1), fits(2, 1.0 / 3, "shared_memory"));
  gpu.shared_bytes_per_sm = 512 << 10;
  EXPECT_THAT(occupancy_of(gpu, {.registers = 32}, {256}, 0, 50), fits(6, 1, "warps"));
}

}  // namespace
}  // namespace autotune::test
