#pragma once

#include <type_traits>

struct dim3;

namespace autotune {

/// A grid or a block, such as `Dims{16, 16}`. It converts to CUDA's dim3, needs no CUDA header, and never
/// throws.
struct Dims {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  template <class D, std::enable_if_t<std::is_same_v<D, ::dim3>, int> = 0>
  constexpr operator D() const {  // NOLINT(google-explicit-constructor): for <<<grid, block>>>
    return D(x, y, z);
  }

  [[nodiscard]] constexpr unsigned long long volume() const { return 1ULL * x * y * z; }

  friend constexpr bool operator==(const Dims& a, const Dims& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
  friend constexpr bool operator!=(const Dims& a, const Dims& b) { return !(a == b); }
};

}  // namespace autotune
