#include <utility>

#include "kernels/launcher_test.hpp"

namespace autotune::kernels {
namespace {

using Volume = LauncherTest<std::array<int, 3>>;

TEST_P(Volume, Stencil) {
  const int nx = GetParam()[0];
  const int ny = GetParam()[1];
  const int nz = GetParam()[2];
  const auto values = random_values(static_cast<std::size_t>(nx) * ny * nz, 1);
  const DeviceArray in(values);
  const DeviceArray<float> out(values.size());
  ASSERT_EQ(stencil_3d(nx, ny, nz, 0.25F, 0.125F, in.data(), out.data()), cudaSuccess);

  const auto at = [&](int x, int y, int z) -> double {
    return values[(std::clamp(z, 0, nz - 1) * ny + std::clamp(y, 0, ny - 1)) * nx + std::clamp(x, 0, nx - 1)];
  };
  const auto reference = [&](std::size_t index) {
    const auto i = static_cast<int>(index);
    const int x = i % nx;
    const int y = i / nx % ny;
    const int z = i / nx / ny;
    double around = 0;
    for (const int step : {-1, 1}) around += at(x + step, y, z) + at(x, y + step, z) + at(x, y, z + step);
    return 0.25 * at(x, y, z) + 0.125 * around;
  };
  EXPECT_TRUE(holds(out, reference, {.absolute = 1e-6}));
}

INSTANTIATE_TEST_SUITE_P(At, Volume,
                         ::testing::ValuesIn(std::to_array<std::array<int, 3>>({{0, 2, 2},
                                                                                {2, 2, 0},
                                                                                {1, 1, 1},
                                                                                {1, 2, 67},
                                                                                {9, 7, 5},
                                                                                {129, 31, 33},
                                                                                {64, 64, 64},
                                                                                {163, 157, 151}})));

using KernelImage = LauncherTest<std::pair<int, int>>;

TEST_P(KernelImage, Convolution) {
  const int width = GetParam().first;
  const int height = GetParam().second;
  Filter weights{};
  std::ranges::copy(random_values(weights.size(), 1), weights.begin());
  const auto pixels = random_values(static_cast<std::size_t>(width) * height, 2);
  const DeviceArray in(pixels);
  const DeviceArray<float> out(pixels.size());
  ASSERT_EQ(set_filter(weights), cudaSuccess);
  ASSERT_EQ(convolution_2d(width, height, in.data(), out.data()), cudaSuccess);

  const auto reference = [&](std::size_t i) {
    double sum = 0;
    for (std::size_t tap = 0; tap < weights.size(); ++tap) {
      const auto x = static_cast<int>(i % width + tap % filter_width - filter_width / 2);
      const auto y = static_cast<int>(i / width + tap / filter_width - filter_width / 2);
      if (x >= 0 && x < width && y >= 0 && y < height) sum += double{weights[tap]} * pixels[y * width + x];
    }
    return sum;
  };
  EXPECT_TRUE(holds(out, reference, {.absolute = 2e-5}));
}

INSTANTIATE_TEST_SUITE_P(
    At, KernelImage,
    ::testing::ValuesIn(std::to_array<std::pair<int, int>>(
        {{0, 3}, {3, 0}, {1, 1}, {2, 131}, {15, 17}, {257, 33}, {640, 480}, {2053, 601}})));

}  // namespace
}  // namespace autotune::kernels
