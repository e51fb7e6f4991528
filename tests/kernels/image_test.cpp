#include <cstdint>
#include <limits>
#include <utility>

#include "kernels/launcher_test.hpp"

namespace autotune::kernels {
namespace {

std::uint64_t combine(Logic logic, std::uint64_t sample, unsigned constant) {
  switch (logic) {
    case Logic::bit_and: return sample & constant;
    case Logic::bit_or: return sample | constant;
    case Logic::bit_xor: return sample ^ constant;
    case Logic::shift_left: return sample << constant;
    default: return sample >> constant;
  }
}

class ImageLogic : public LauncherTest<std::pair<int, int>> {
 protected:
  /// Rows as cudaMallocPitch lays them out, and rows that rule out vector loads.
  template <class T, std::size_t Channels>
  static void check(const std::array<T, Channels>& constants) {
    const std::size_t row = GetParam().first * Channels;
    const std::size_t padded = (row + 127) / 128 * 128;
    check(constants, padded, padded + 128);
    check(constants, row, row + 1);
  }

  /// Strides are in samples.
  template <class T, std::size_t Channels>
  static void check(const std::array<T, Channels>& constants, std::size_t in_stride, std::size_t out_stride) {
    const auto [width, height] = GetParam();
    const std::size_t row = width * Channels;
    const auto samples = random_values<T>(in_stride * height, 1);
    const DeviceArray in(samples);
    for (const Logic logic :
         {Logic::bit_and, Logic::bit_or, Logic::bit_xor, Logic::shift_left, Logic::shift_right}) {
      const DeviceArray<T> out(out_stride * height);
      ASSERT_EQ(image_logic(width, height, logic, constants, in.data(), in_stride * sizeof(T), out.data(),
                            out_stride * sizeof(T)),
                cudaSuccess);
      const auto reference = [&](std::size_t i) {
        const std::size_t x = i % out_stride;
        if (x >= row) return std::numeric_limits<T>::max();  // padding stays as it was
        return static_cast<T>(
            combine(logic, samples[i / out_stride * in_stride + x], constants[x % Channels]));
      };
      EXPECT_TRUE(holds(out, reference)) << "logic " << static_cast<int>(logic) << ", stride " << in_stride;
    }
  }
};

// 33 shifts by more than any sample has bits.
TEST_P(ImageLogic, U8C1) { check(std::array<std::uint8_t, 1>{5}); }
TEST_P(ImageLogic, U8C3) { check(std::array<std::uint8_t, 3>{3, 6, 33}); }
TEST_P(ImageLogic, U16C1) { check(std::array<std::uint16_t, 1>{11}); }
TEST_P(ImageLogic, U16C3) { check(std::array<std::uint16_t, 3>{33, 2, 13}); }

INSTANTIATE_TEST_SUITE_P(At, ImageLogic,
                         ::testing::ValuesIn(std::to_array<std::pair<int, int>>(
                             {{0, 3}, {3, 0}, {1, 1}, {15, 17}, {257, 33}, {640, 480}, {2053, 601}})));

}  // namespace
}  // namespace autotune::kernels
