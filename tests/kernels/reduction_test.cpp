#include <cstdint>
#include <numeric>

#include "kernels/launcher_test.hpp"

namespace autotune::kernels {
namespace {

using Reduction = LauncherTest<std::size_t>;

TEST_P(Reduction, SumAddsToTheTotal) {
  // Small whole numbers sum exactly in any order, so one element dropped or counted twice shows.
  std::vector<float> values = random_values(GetParam(), 1);
  for (float& value : values) value = std::floor(4 * value + 5);
  const DeviceArray x(values);
  const DeviceArray total(std::vector{0.5});
  ASSERT_EQ(reduce_sum(values.size(), x.data(), total.data()), cudaSuccess);
  EXPECT_EQ(total.read().front(), std::accumulate(values.begin(), values.end(), 0.5));
}

TEST_P(Reduction, HistogramAddsToTheBinsAtAnyAlignment) {
  const auto values = random_values<std::uint8_t>(GetParam(), 1);
  const std::vector<unsigned> before(256, 7);
  std::vector<unsigned> after = before;
  for (const std::uint8_t value : values) ++after[value];

  for (const std::size_t misalignment : {0, 3}) {
    const DeviceArray data(values, misalignment);
    const DeviceArray bins(before);
    ASSERT_EQ(histogram(values.size(), data.data(), bins.data()), cudaSuccess);
    EXPECT_EQ(bins.read(), after) << "misaligned by " << misalignment;
  }
}

INSTANTIATE_TEST_SUITE_P(At, Reduction, ::testing::ValuesIn(lengths), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace autotune::kernels
