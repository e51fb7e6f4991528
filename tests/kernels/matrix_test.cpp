#include <limits>
#include <utility>

#include <autotune/error.hpp>

#include "kernels/launcher_test.hpp"

namespace autotune::kernels {
namespace {

using Matrix = LauncherTest<std::pair<int, int>>;

TEST_P(Matrix, Transpose) {
  const int rows = GetParam().first;
  const int columns = GetParam().second;
  const auto values = random_values(static_cast<std::size_t>(rows) * columns, 1);
  const DeviceArray in(values);
  const DeviceArray<float> out(values.size());
  ASSERT_EQ(transpose(rows, columns, in.data(), out.data()), cudaSuccess);
  EXPECT_TRUE(holds(out, [&](std::size_t i) { return values[i % rows * columns + i / rows]; }));
}

TEST_P(Matrix, SoftmaxOfLargeAndMaskedValues) {
  const int rows = GetParam().first;
  const int columns = GetParam().second;
  auto values = random_values(static_cast<std::size_t>(rows) * columns, 1);
  std::vector<double> sums(rows);
  for (std::size_t i = 0; i < values.size(); ++i) {
    // exp(100) overflows a float, so the kernel has to subtract the maximum.
    values[i] = i % columns % 7 == 3 ? -std::numeric_limits<float>::infinity() : 100 + 8 * values[i];
    sums[i / columns] += std::exp(double{values[i]});
  }
  const DeviceArray in(values);
  const DeviceArray<float> out(values.size());
  ASSERT_EQ(softmax(rows, columns, in.data(), out.data()), cudaSuccess);
  const auto reference = [&](std::size_t i) { return std::exp(double{values[i]}) / sums[i / columns]; };
  EXPECT_TRUE(holds(out, reference, {.relative = 1e-4}));
}

INSTANTIATE_TEST_SUITE_P(
    At, Matrix,
    ::testing::ValuesIn(std::to_array<std::pair<int, int>>(
        {{0, 3}, {3, 0}, {1, 1}, {31, 33}, {257, 65}, {3, 50'021}, {512, 512}, {4096, 1024}})));

using Product = LauncherTest<std::array<int, 3>>;

TEST_P(Product, Matmul) {
  const int m = GetParam()[0];
  const int n = GetParam()[1];
  const int k = GetParam()[2];
  const auto left = random_values(static_cast<std::size_t>(m) * k, 1);
  const auto right = random_values(static_cast<std::size_t>(k) * n, 2);
  const DeviceArray a(left);
  const DeviceArray b(right);
  const DeviceArray<float> c(static_cast<std::size_t>(m) * n);
  ASSERT_EQ(matmul(m, n, k, a.data(), b.data(), c.data()), cudaSuccess);
  const auto reference = [&](std::size_t i) {
    double sum = 0;
    for (std::size_t step = 0; std::cmp_less(step, k); ++step)
      sum += double{left[i / n * k + step]} * right[step * n + i % n];
    return sum;
  };
  EXPECT_TRUE(holds(c, reference, {.absolute = 1e-6 * k}));
}

// The last two are nearest to the larger tuned sizes, and still quick on the CPU.
INSTANTIATE_TEST_SUITE_P(At, Product,
                         ::testing::ValuesIn(std::to_array<std::array<int, 3>>({{0, 3, 3},
                                                                                {3, 0, 3},
                                                                                {3, 3, 0},
                                                                                {1, 1, 1},
                                                                                {17, 15, 33},
                                                                                {129, 257, 7},
                                                                                {256, 256, 256},
                                                                                {769, 761, 37},
                                                                                {2053, 2039, 19}})));

TEST(Launcher, RefusesANegativeSize) { EXPECT_THROW(transpose(-1, 4, nullptr, nullptr), Error); }

TEST(Launcher, NeedsNoGpuForNoWork) {
  EXPECT_EQ(add(0, nullptr, nullptr, nullptr), cudaSuccess);
  EXPECT_EQ(matmul(0, 4, 4, nullptr, nullptr, nullptr), cudaSuccess);
}

}  // namespace
}  // namespace autotune::kernels
