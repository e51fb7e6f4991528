// What the tests of the launchers share.
#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <memory>
#include <random>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include <autotune_kernels.hpp>

#include "helpers/gpu.hpp"

namespace autotune::kernels {

/// No work, one element, primes, one off a block, two tuned sizes, and a prime beyond 16 waves of an H100.
inline constexpr auto lengths =
    std::to_array<std::size_t>({0, 1, 2, 31, 255, 257, 1025, 65'536, 1'048'576, 5'000'011});

template <class Size>
class LauncherTest : public ::testing::TestWithParam<Size> {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }
};

/// Floats in [-1, 1), or integers over their whole range.
template <class T = float>
std::vector<T> random_values(std::size_t count, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<T> values(count);
  for (T& value : values) {
    value = static_cast<T>(engine());
    if constexpr (std::is_floating_point_v<T>) value = std::ldexp(value, -31) - 1;
  }
  return values;
}

/// Device memory between two margins, which show a stray write. Unset bytes are 0xff: NaN, as floats.
template <class T>
class DeviceArray {
 public:
  /// The elements start `misalignment` elements after an aligned address.
  explicit DeviceArray(std::size_t count, std::size_t misalignment = 0)
      : before_(margin + misalignment * sizeof(T)), bytes_(count * sizeof(T)) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, before_ + bytes_ + margin));
    memory_.reset(static_cast<std::byte*>(memory));
    check(cudaMemset(memory, 0xff, before_ + bytes_ + margin));
  }

  explicit DeviceArray(const std::vector<T>& values, std::size_t misalignment = 0)
      : DeviceArray(values.size(), misalignment) {
    check(cudaMemcpy(data(), values.data(), bytes_, cudaMemcpyHostToDevice));
  }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.get() + before_); }

  /// Waits for the GPU, and fails the test if a margin has changed.
  [[nodiscard]] std::vector<T> read() const {
    for (const std::byte* start : {memory_.get() + before_ - margin, memory_.get() + before_ + bytes_}) {
      std::array<unsigned char, margin> bytes{};
      check(cudaMemcpy(bytes.data(), start, margin, cudaMemcpyDeviceToHost));
      EXPECT_EQ(std::ranges::min(bytes), 0xff) << "a write out of bounds";
    }
    std::vector<T> values(bytes_ / sizeof(T));
    check(cudaMemcpy(values.data(), data(), bytes_, cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  static constexpr std::size_t margin = 4096;

  static void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
  }

  std::size_t before_;
  std::size_t bytes_;
  std::unique_ptr<std::byte, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
};

struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Whether each element i of `array` is `reference(i)`. It names the first that is not.
template <class T, class Reference>
::testing::AssertionResult holds(const DeviceArray<T>& array, Reference reference, Tolerance tolerance = {}) {
  const std::vector<T> values = array.read();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double got = values[i];
    const double want = reference(i);
    if (std::abs(got - want) <= tolerance.absolute + tolerance.relative * std::abs(want)) continue;
    return ::testing::AssertionFailure() << "element " << i << " is " << got << ", expected " << want;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace autotune::kernels
