// The selection rule, on described GPUs.
#include <algorithm>
#include <cmath>

#include <autotune/detail/built_for.hpp>
#include <autotune/detail/select.hpp>

#include "helpers/matchers.hpp"
#include "helpers/property.hpp"
#include "lookup/entries.hpp"
#include "lookup/helper/answers.hpp"
#include "profile/lookup/tables.hpp"

namespace autotune::test {
namespace {

using testing::EndsWith;

std::string ask(const std::vector<StoredProfile>& entries, const GpuModel& gpu, const detail::Size& size,
                Reach reach = Reach::any) {
  const KernelProfile& first = entries.front().profile;
  const Tables tables("k", first.rule, first.baseline.config, entries, reach);
  return answer(detail::select(detail::target_for(tables.kernel(), gpu), size));
}

std::string ask(const KernelProfile& entry, const detail::Size& size) {
  return ask({{h100, entry}}, h100, size);
}

const KernelProfile two_sizes = elementwise({at(1000, winner({64})), at(100'000, winner({512}, 1))});

TEST(Rule, ATunedSizeIsExactAndAnotherTakesTheNearestWithItsOwnGrid) {
  EXPECT_EQ(ask(two_sizes, {1000}), "16x1x1 64x1x1 0 exact");
  EXPECT_EQ(ask(two_sizes, {100'000}), "196x1x1 512x1x1 0 exact");
  EXPECT_EQ(ask(two_sizes, {1025}), "17x1x1 64x1x1 0 near_size");
  EXPECT_EQ(ask(two_sizes, {20'000}), "40x1x1 512x1x1 0 near_size");
  EXPECT_EQ(ask(two_sizes, {1'000'000}), "264x1x1 512x1x1 0 near_size");
}

TEST(Rule, NoBlockGetsMoreWorkThanItWasCheckedWith) {
  KernelProfile entry = elementwise({at(1 << 20, winner({512}, 1))});
  Winner& capped = entry.sizes[0].winners[0];
  capped.max_steps = 10;
  EXPECT_EQ(ask(entry, {264 * 512 * 10}), "264x1x1 512x1x1 0 near_size");
  EXPECT_EQ(ask(entry, {264 * 512 * 10 + 1}), "265x1x1 512x1x1 0 near_size");

  capped.max_steps = 0;  // Format 1 has none, so the eight steps of its own size count.
  EXPECT_EQ(ask(entry, {1 << 20}), "264x1x1 512x1x1 0 exact");
  EXPECT_EQ(ask(entry, {1 << 23}), "2048x1x1 512x1x1 0 near_size");

  capped.max_size = {{"n", 1 << 23}};
  EXPECT_EQ(ask(entry, {1 << 23}), "264x1x1 512x1x1 0 near_size");
  EXPECT_EQ(ask(entry, {(1 << 23) + 1}), "32769x1x1 256x1x1 0 baseline");
}

TEST(Rule, ThePlainFormSkipsAWinnerThatNeedsACarveout) {
  KernelProfile entry = elementwise({at({{"n", 1024}}, {winner({64}), winner({128})})});
  entry.sizes[0].winners[0].config.carveout = 50;
  EXPECT_EQ(ask(entry, {1024}), "16x1x1 64x1x1 0 exact");
  EXPECT_EQ(ask({{h100, entry}}, h100, {1024}, Reach::plain), "8x1x1 128x1x1 0 exact");
}

TEST(Rule, AWinnerIsOnlyForAFileThatIsCompiledToTheCodeThatWasMeasured) {
  const auto differs = [](const BuildFingerprint& measured, const detail::DeviceBuild& file) {
    KernelProfile entry = two_sizes;
    entry.build = measured;
    const Tables tables("k", entry.rule, entry.baseline.config, {{h100, entry}}, Reach::plain);
    return detail::mismatch(tables.kernel().tables[0], file);
  };
  const BuildFingerprint native{.architecture = "sm_90"};
  const BuildFingerprint older{.architecture = "compute_75"};
  EXPECT_EQ(differs(native, detail::BuiltFor<>::build()), "");
  EXPECT_EQ(differs(native, detail::BuiltFor<false, 750, 900>::build()), "");
  EXPECT_EQ(differs(native, detail::BuiltFor<false, 750>::build()), "for -arch=sm_90");
  EXPECT_EQ(differs(native, detail::BuiltFor<true, 900>::build()), "without -rdc=true");
  EXPECT_EQ(differs(older, detail::BuiltFor<false, 750, 1000>::build()), "");
  EXPECT_EQ(differs(older, detail::BuiltFor<false, 750, 900>::build()), "for -arch=sm_75");
}

TEST(Rule, TiesGoDown) {
  EXPECT_THAT(ask(two_sizes, {10'000}), mentions(" 64x1x1"));
  EXPECT_THAT(ask(two_sizes, {10'001}), mentions(" 512x1x1"));

  KernelProfile image = elementwise(
      {at({{"w", 100}, {"h", 100}}, {winner({8, 8})}), at({{"w", 400}, {"h", 400}}, {winner({32, 4})})});
  image.rule.axes = image.rule.extent = {"w", "h"};
  EXPECT_EQ(ask(image, {200, 200}), "25x25x1 8x8x1 0 near_size");
  EXPECT_EQ(ask(image, {100, 400}), "13x50x1 8x8x1 0 near_size");
  EXPECT_EQ(ask(image, {200, 201}), "7x51x1 32x4x1 0 near_size");
}

TEST(Rule, AnotherGpuOfTheSameCapabilityGetsAGridForItsOwnSms) {
  const std::vector<StoredProfile> stored{{h100, two_sizes}};
  EXPECT_EQ(ask(stored, h200, {1'000'000}), "264x1x1 512x1x1 0 near_gpu");
  EXPECT_EQ(ask(stored, h100_pcie, {1'000'000}), "228x1x1 512x1x1 0 near_gpu");
  EXPECT_EQ(ask(stored, {h100.name, 90, 16}, {100'000}), "32x1x1 512x1x1 0 near_gpu");
  EXPECT_EQ(ask(stored, a100, {100'000}), "391x1x1 256x1x1 0 baseline");
  EXPECT_EQ(ask(stored, {}, {100'000}), "391x1x1 256x1x1 0 baseline");
}

TEST(Rule, AGpuWhoseEntryIsStaleBorrowsNothingAndLendsNothing) {
  const std::vector<StoredProfile> stored{{h200, elementwise({})}, {h100, two_sizes}};
  EXPECT_EQ(ask(stored, h200, {1000}), "4x1x1 256x1x1 0 baseline");
  EXPECT_EQ(ask(stored, h100_pcie, {1000}), "16x1x1 64x1x1 0 near_gpu");
}

TEST(Rule, TheSameNameComesBeforeTheClosestNumberOfSms) {
  const std::vector<StoredProfile> stored{{h100_pcie, elementwise({at(1000, winner({32}))})},
                                          {h100, two_sizes}};
  EXPECT_EQ(ask(stored, h100, {1000}), "16x1x1 64x1x1 0 exact");
  EXPECT_EQ(ask(stored, {h100.name, 90, 114}, {1000}), "16x1x1 64x1x1 0 near_gpu");
  EXPECT_EQ(ask(stored, {"another", 90, 100}, {1000}), "32x1x1 32x1x1 0 near_gpu");
}

TEST(Rule, AWinnerThatFailedAProbeServesOnlyTheLaunchThatWasVerified) {
  KernelProfile entry = two_sizes;
  entry.sizes[1].winners[0].valid_at_other_sizes = false;
  EXPECT_EQ(ask(entry, {100'000}), "196x1x1 512x1x1 0 exact");
  EXPECT_EQ(ask(entry, {100'001}), "391x1x1 256x1x1 0 baseline");
  EXPECT_THAT(ask({{h100, entry}}, h100_pcie, {100'000}), EndsWith("baseline"));
}

TEST(Rule, ThePlainFormKeepsTheBaselinesParameters) {
  KernelProfile entry =
      elementwise({at({{"n", 4096}}, {winner({64}, 0, {{"ITEMS", 4}}), winner({128}, 0, {{"ITEMS", 1}})})});
  entry.rule.params = {"ITEMS"};
  entry.rule.extent = {"ceil_div(n, ITEMS)"};
  entry.baseline.config.params = {{"ITEMS", 1}};
  EXPECT_EQ(ask({{h100, entry}}, h100, {4096}, Reach::any), "16x1x1 64x1x1 0 exact");
  EXPECT_EQ(ask({{h100, entry}}, h100, {4096}, Reach::plain), "32x1x1 128x1x1 0 exact");
}

TEST(Rule, ConditionsAreCheckedAgainAtTheSizeAsked) {
  KernelProfile entry = elementwise({at(1024, winner({512}))});
  entry.rule.where = {"n % block_x == 0"};
  EXPECT_EQ(ask(entry, {2048}), "4x1x1 512x1x1 0 near_size");
  EXPECT_EQ(ask(entry, {768}), "3x1x1 256x1x1 0 baseline");
  EXPECT_THAT([&] { ask(entry, {100}); }, fails_with<Error>("k(100)", "n % block_x == 0"));
}

TEST(Rule, SoAreTheLimitsOfTheGridAndOfSharedMemory) {
  KernelProfile rows = elementwise({at(1000, winner({32, 1}))});
  rows.rule.extent = {"32", "n"};
  rows.baseline.config.block = {16, 16};
  EXPECT_EQ(ask(rows, {65'535}), "1x65535x1 32x1x1 0 near_size");
  EXPECT_EQ(ask(rows, {65'536}), "2x4096x1 16x16x1 0 baseline");
  EXPECT_THAT([&] { ask(rows, {16 * 65'535 + 1}); }, fails_with<Error>("65535"));

  KernelProfile shared = elementwise({at(10, winner({1024}))});
  shared.rule.shared_bytes = "block_x * n";
  EXPECT_EQ(ask(shared, {48}), "1x1x1 1024x1x1 49152 near_size");
  EXPECT_EQ(ask(shared, {49}), "1x1x1 256x1x1 12544 baseline");
}

TEST(Rule, SizesAtTheEdges) {
  KernelProfile entry = elementwise({at(1000, winner({64}))});
  EXPECT_EQ(ask(entry, {0}), "empty");
  EXPECT_EQ(ask(entry, {1}), "1x1x1 64x1x1 0 near_size");
  EXPECT_EQ(ask(entry, {(1LL << 31) + 1}), "33554433x1x1 64x1x1 0 near_size");
  EXPECT_THAT([&] { ask(entry, {-1}); }, fails_with<Error>("k(-1)", "negative"));
  EXPECT_THAT([&] { ask(entry, {INT64_MIN}); }, fails_with<Error>("negative"));
  EXPECT_THAT([&] { ask(entry, {INT64_MAX}); }, fails_with<Error>("grid"));

  entry.rule.limits = {{"count", Element::int32, "n"}};
  EXPECT_EQ(ask(entry, {INT32_MAX}), "33554432x1x1 64x1x1 0 near_size");
  EXPECT_THAT([&] { ask(entry, {(1LL << 31) + 1}); }, fails_with<Error>("'count'", "int32"));
}

template <class T>
T between(T low, T high) {
  return *rc::gen::resize(100, rc::gen::inRange<T>(low, high + 1));
}

/// Of any magnitude, and often beside a power of two.
std::int64_t any_size(int most_bits) {
  const std::int64_t power = std::int64_t{1} << between(1, most_bits);
  return between(0, 1) == 0 ? power + between(-1, 1) : between<std::int64_t>(1, power);
}

RC_GTEST_PROP(Rule, TheNearestSizeIsNearestByLogDistance, ()) {
  const int axes = between(1, 2);
  const auto random_size = [&] { return detail::Size{any_size(20), axes == 2 ? any_size(15) : 0}; };
  KernelProfile fresh = elementwise({});
  if (axes == 2) fresh.rule.axes = {"n", "m"};
  KernelProfile entry;
  for (int count = between(1, 6); count > 0; --count) {
    const detail::Size size = random_size();
    fresh.sizes = {at({{"n", size[0]}, {"m", size[1]}}, {winner({64})})};
    merge(entry, fresh);
  }
  const Tables tables("k", entry.rule, entry.baseline.config, {{h100, entry}}, Reach::any);
  const detail::Table& table = tables.kernel().tables[0];
  const detail::Size asked = random_size();
  const auto distance = [&](const detail::TunedSize& tuned) {
    double sum = 0;
    for (int axis = 0; axis < axes; ++axis)
      sum +=
          std::abs(std::log(static_cast<double>(tuned.size.at(axis)) / static_cast<double>(asked.at(axis))));
    return sum;
  };
  const double chosen =
      distance(axes == 1 ? detail::nearest<1>(table, asked) : detail::nearest<2>(table, asked));
  for (const detail::TunedSize& tuned : table.sizes) RC_ASSERT(chosen <= distance(tuned) + 1e-12);
}

RC_GTEST_PROP(Rule, TheLaunchCoversTheWorkWithinTheLimitsAtAnySize, ()) {
  const bool flat = between(0, 1) == 0;
  const Winner best = winner({32 * between(1U, 4U), flat ? 1 : between(1U, 8U)}, flat ? between(0, 3) : 0,
                             {{"ITEMS", between(1, 9)}});
  KernelProfile entry = elementwise({at({{"n", 1000}, {"m", 1000}}, {best})});
  entry.rule.axes = {"n", "m"};
  entry.rule.params = {"ITEMS"};
  // The lookup has a shortcut for the first spelling, and evaluates the second.
  entry.rule.extent = {between(0, 1) == 0 ? "ceil_div(n, ITEMS)" : "(n + ITEMS - 1) // ITEMS",
                       flat ? "1" : "m"};
  entry.rule.cluster.x = between(0, 3) == 0 ? 4 : 1;
  entry.baseline.config = {flat ? Dims{256} : Dims{16, 16}, 0, -1, 0, {{"ITEMS", 1}}};
  const Tables tables("k", entry.rule, entry.baseline.config, {{h100, entry}}, Reach::any);
  const detail::DeviceTable target = detail::target_for(tables.kernel(), h100_pcie);
  const std::int64_t n = any_size(42);
  const std::int64_t m = flat ? 1 : any_size(21);

  const auto ceil_div = [](std::int64_t a, std::int64_t b) { return (a + b - 1) / b; };
  const auto grid_of = [&](const KernelConfig& config) -> std::optional<Dims> {
    const std::int64_t cluster = entry.rule.cluster.x;
    std::int64_t x = ceil_div(n, config.params[0].value * config.block.x * cluster) * cluster;
    if (config.waves > 0) x = std::min<std::int64_t>(x, std::int64_t{config.waves} * 2 * h100_pcie.sm_count);
    const std::int64_t y = ceil_div(m, config.block.y);
    if (x > INT32_MAX || y > 65535) return std::nullopt;
    return Dims{static_cast<unsigned>(x), static_cast<unsigned>(y)};
  };
  const KernelConfig& expected = grid_of(best.config) ? best.config : entry.baseline.config;
  if (const std::optional<Dims> grid = grid_of(expected)) {
    const Config config = detail::select(target, {n, m});
    RC_ASSERT(config.block == expected.block);
    RC_ASSERT(config.grid == *grid);
  } else {
    RC_ASSERT_THROWS_AS(detail::select(target, {n, m}), Error);
  }
}

}  // namespace
}  // namespace autotune::test
